"""Whether the image branch and the subtypes have learned the disease or the source."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dicom_node.analyses.covid.classifier import CLASSES, COVID
from dicom_node.analyses.covid.heads import Array, Dense, Mixtures
from dicom_node.imaging.drawing import WHITE, heat_canvas, png, write
from dicom_node.inference.bundle import Bundle
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from training.covid import image_branch
from training.covid.chests import Chest
from training.covid.options import subtypes_of
from training.covid.subtypes import Subtypes, bic_by_count
from training.data.cases import class_numbers
from training.evaluation.tables import Cells, table
from training.loop import Run

_COUNTS = range(1, 7)
_FEWEST = 40  # pictures of one class from one site, for the site to be worth telling


def inspect(bundle: Bundle, chests: Sequence[Chest], run: Run) -> str:
    chests = [chest for chest in chests if chest.case.label in CLASSES]
    cases, tables = [chest.case for chest in chests], bundle.tables()
    probabilities, features = image_branch.read(bundle, [chest.region().pixels for chest in chests])
    classes, sites = class_numbers(cases), np.array([case.site for case in cases])
    test = np.array([case.fold == "test" for case in cases])
    own = Subtypes(Dense.load(tables, "embedding"), Mixtures.load(tables, "mixtures"))
    known = features[~test], classes[~test], probabilities[~test]
    others = [subtypes_of(*known, replace(run.part(f"seed-{n}"), seed=n)) for n in (1, 2)]
    ranks, *other_ranks = (each.ranks(features, classes) for each in (own, *others))

    stability, criteria = dict[str, Cells](), dict[str, Cells]()
    for number, name in enumerate(CLASSES):
        members = classes == number
        kept_out = members & test
        agreement = [adjusted_rand_score(ranks[kept_out], other[kept_out]) for other in other_ranks]
        stability[name] = {
            "Adjusted Rand index with two other seeds": ", ".join(f"{x:.2f}" for x in agreement),
            "Adjusted mutual information with the source": (
                f"{adjusted_mutual_info_score(sites[kept_out], ranks[kept_out]):.2f}"
            ),
            **_source_cells(features[members], sites[members], test[members]),
        }
        bics = bic_by_count(own.embedding(features[members & ~test]).astype(float), _COUNTS)
        criteria[name] = {str(n): f"{bic:.0f}" for n, bic in zip(_COUNTS, bics, strict=True)}
    shown = np.flatnonzero(test)[np.argsort(-probabilities[test, COVID])]
    _draw_attention(bundle, [chests[i] for i in shown], run.folder / "attention.png")
    return table("Subtypes and sources", stability) + "\n" + table("BIC by subtypes", criteria)


def _source_cells(features: Array, sites: Array, test: Array) -> Cells:
    """Within one class, so that the disease does not give the source away."""
    names, counts = np.unique(sites, return_counts=True)
    common = np.isin(sites, names[counts >= _FEWEST])
    if (count := len(set(sites[common]))) < 2:
        return {}
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, class_weight="balanced"))
    probe.fit(features[common & ~test], sites[common & ~test])
    score = balanced_accuracy_score(sites[common & test], probe.predict(features[common & test]))
    return {"Source read from the features (chance)": f"{score:.2f} ({1 / count:.2f})"}


def _draw_attention(bundle: Bundle, likeliest: Sequence[Chest], path: Path) -> None:
    """The surest COVID-19 calls: a row of right ones, and a row of wrong ones."""
    model, rows = OnnxRuntimeModel(bundle), []
    for right in (True, False):
        tiles = []
        for chest in [c for c in likeliest if (c.case.label == "covid") == right][:8]:
            pixels = chest.region().pixels
            maps = model.run(pixels[None, None])["maps"][0]
            tiles.append(heat_canvas(pixels, (maps[COVID] - maps.mean(axis=0)).clip(0)))
            write(tiles[-1], chest.case.site, (3, 12), WHITE, 0.4)
        rows.append(np.hstack(tiles))
    width = min(row.shape[1] for row in rows)
    path.write_bytes(png(np.vstack([row[:, :width] for row in rows])))
