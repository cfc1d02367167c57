"""From the lungs-only region to class probabilities and a place on the subtype map."""

from dataclasses import dataclass

import numpy as np

from dicom_node.analyses.covid import radiomics
from dicom_node.analyses.covid.heads import Array, Dense, Fusion, Mixtures, compressed, softmax
from dicom_node.analyses.covid.region import Region
from dicom_node.findings import Pattern
from dicom_node.inference.bundle import Tables
from dicom_node.inference.model import Model

CLASSES: tuple[Pattern, ...] = "normal", "pneumonia", "covid"
COVID = CLASSES.index("covid")


@dataclass(frozen=True, eq=False)
class Evidence:
    """Probabilities are in the order of `CLASSES`."""

    image: Array
    radiomics: Array
    fused: Array
    position: Array


class Classifier:
    def __init__(self, model: Model, tables: Tables) -> None:
        self._model, self.manifest = model, model.manifest
        self._radiomics = Dense.load(tables, "radiomics")
        self._fusion = Fusion.load(tables, "fusion")
        self._embedding = Dense.load(tables, "embedding")
        self.mixtures = Mixtures.load(tables, "mixtures")

    def weigh(self, region: Region) -> Evidence:
        outputs = self._model.run(region.pixels[None, None])
        image = softmax(outputs["classes"][0])
        texture = softmax(
            self._radiomics(compressed(radiomics.features(region.pixels, region.mask)))
        )
        fused = self._fusion(np.concatenate([image, texture]))
        return Evidence(image, texture, fused, self._embedding(outputs["features"][0]))


def decide(probabilities: Array, thresholds: dict[str, float]) -> Pattern | None:
    """The likeliest class if it is likely enough. COVID-19 has to clear a higher bar."""
    best = int(probabilities.argmax())
    least = thresholds["covid" if best == COVID else "other"]
    return CLASSES[best] if probabilities[best] >= least else None


def subtype_name(pattern: int, rank: int) -> str:
    return f"{CLASSES[pattern][0].upper()}{rank + 1}"
