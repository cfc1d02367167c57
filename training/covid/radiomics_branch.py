"""The dense network on the radiomic features that tell the classes apart."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import stats
from tqdm import tqdm

from dicom_node.analyses.covid import radiomics
from dicom_node.analyses.covid.classifier import CLASSES
from dicom_node.analyses.covid.heads import Array, Dense, compressed
from training.covid.chests import Chest, possible_classes
from training.covid.dense import train_dense
from training.covid.labels import partial_label_loss
from training.covid.samples import chances, source_and_view, varied_region
from training.loop import Run

_WIDTHS = 1024, 512, 256, 128, 64, 32, len(CLASSES)
_SMALL_EFFECT = 0.01
_SECOND_BIN_WIDTH = 0.1


@cache
def features_of(chest: Chest) -> Array:
    """Rows: as the node sees it; twice with another appearance; at the second bin width."""
    rng = np.random.default_rng(list(chest.case.image.name.encode()))
    plain = chest.region()
    regions = plain, varied_region(chest, rng), varied_region(chest, rng)
    rows = [radiomics.features(region.pixels, region.mask) for region in regions]
    rows.append(radiomics.features(plain.pixels, plain.mask, _SECOND_BIN_WIDTH))
    return compressed(np.array(rows))


def effect_sizes(features: Array, labels: Sequence[str]) -> Array:
    """Kruskal-Wallis eta squared, of each feature."""
    groups = [features[np.equal(labels, name)] for name in CLASSES]
    with np.errstate(invalid="ignore", divide="ignore"):
        statistic = np.nan_to_num(stats.kruskal(*groups).statistic, posinf=0)
    return np.asarray((statistic - len(groups) + 1) / (sum(map(len, groups)) - len(groups)))


def train(chests: Sequence[Chest], run: Run, second_bin_width: bool) -> Dense:
    progress = tqdm(chests, "radiomics", leave=False, mininterval=5)
    features = np.array([features_of(chest) for chest in progress])[:, : 3 + second_bin_width]
    labels, copies = [chest.case.label for chest in chests], features.shape[1]
    return train_dense(
        features.reshape(-1, features.shape[-1]),
        np.repeat([possible_classes(chest.case) for chest in chests], copies, axis=0),
        chosen=np.flatnonzero(effect_sizes(features[:, 0], labels) >= _SMALL_EFFECT),
        widths=_WIDTHS,
        loss=partial_label_loss,
        run=run,
        dropout=0.2,
        chances=np.repeat(chances(labels, list(map(source_and_view, chests))) / copies, copies),
    )
