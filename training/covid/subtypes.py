"""Subtypes: PCA, UMAP, a network that reproduces the map, and a Gaussian mixture for each class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from torch.nn.functional import smooth_l1_loss

from dicom_node.analyses.covid.classifier import CLASSES
from dicom_node.analyses.covid.heads import Array, Dense, Mixtures
from training.covid.dense import train_dense
from training.loop import Run

SUBTYPES = 3
_RESTARTS = 100


@dataclass(frozen=True, eq=False)
class Subtypes:
    embedding: Dense
    mixtures: Mixtures

    def ranks(self, features: Array, classes: Array) -> Array:
        """Each case's subtype within the class given for it, from 0."""
        densities = self.mixtures.densities(self.embedding(features))
        return np.asarray(densities[np.arange(len(classes)), classes].argmax(axis=1))


def fit_subtypes(features: Array, classes: Array, typicality: Array, run: Run) -> Subtypes:
    """`typicality` is the probability that each case's own class was given."""
    from umap import UMAP  # takes many seconds to import

    varying = np.flatnonzero(features.std(axis=0) > 1e-4)
    scores = (features[:, varying] - features[:, varying].mean(axis=0)) / features[:, varying].std(
        0
    )
    components = PCA(0.9).fit_transform(scores)
    layout = UMAP(metric="cosine", random_state=run.seed, n_jobs=1).fit_transform(components)
    embedding = train_dense(
        features,
        layout - layout.mean(axis=0),
        chosen=varying,
        widths=(128, 64, 2),
        loss=smooth_l1_loss,
        run=run,
    )
    positions, parts = embedding(features).astype(np.float64), []
    for number in range(len(CLASSES)):
        members = classes == number
        mixture = _mixture(positions[members], SUBTYPES, _RESTARTS, run.seed)
        belonging = mixture.predict_proba(positions[members])
        order = np.argsort(-(typicality[members] @ belonging) / belonging.sum(axis=0))
        parts.append((mixture.weights_[order], mixture.means_[order], mixture.covariances_[order]))
    return Subtypes(embedding, Mixtures(*map(np.array, zip(*parts, strict=True))))


def bic_by_count(positions: Array, counts: Sequence[int]) -> list[float]:
    return [_mixture(positions, count, 10, 0).bic(positions) for count in counts]


def _mixture(positions: Array, count: int, restarts: int, seed: int) -> GaussianMixture:
    """At one count, the likeliest of the restarts is also the one of least BIC."""
    return GaussianMixture(
        count, reg_covar=0.1, n_init=restarts, init_params="random_from_data", random_state=seed
    ).fit(positions)
