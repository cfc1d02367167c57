"""The small models after the image network. They are plain arrays, and run in NumPy.

Each takes one case or a row for each of many.
"""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from dicom_node.analyses.covid.radiomics.matrices import Values
from dicom_node.inference.bundle import Tables

Array = NDArray[Any]
_FARTHEST = 6  # standard deviations; a stray input must not decide alone


def softmax(logits: Array) -> Values:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True), dtype=np.float64)
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def compressed(features: Array) -> Array:
    """Radiomic features span many orders of magnitude."""
    return np.asarray(np.arcsinh(1000 * features))


@dataclass(frozen=True, eq=False)
class Stored:
    """Arrays that lie in a model's tables, under a name."""

    @classmethod
    def load(cls, tables: Tables, name: str) -> Self:
        return cls(*(tables[f"{name}.{field.name}"] for field in fields(cls)))

    def tables(self, name: str) -> Tables:
        return {f"{name}.{field.name}": getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True, eq=False)
class Dense(Stored):
    """Chosen inputs, standardised, through layers with ReLU between them."""

    chosen: Array
    mean: Array
    deviation: Array
    widths: Array
    parameters: Array  # each layer's weights and then its biases, end to end

    def standardised(self, inputs: Array) -> Array:
        scores = (inputs[..., self.chosen] - self.mean) / self.deviation
        return np.asarray(np.clip(scores, -_FARTHEST, _FARTHEST), np.float32)

    def __call__(self, inputs: Array) -> Array:
        values, rest = self.standardised(inputs), self.parameters
        for layer, width in enumerate(self.widths):
            count = width * values.shape[-1]
            weights, biases, rest = rest[:count], rest[count:][:width], rest[count + width :]
            values = (np.maximum(values, 0) if layer else values) @ weights.reshape(width, -1).T
            values += biases
        return values


@dataclass(frozen=True, eq=False)
class Fusion(Stored):
    """Decision trees over both branches' probabilities, averaged and then calibrated."""

    roots: Array
    feature: Array  # by node, as are the next three
    threshold: Array
    children: Array  # a leaf is its own child
    shares: Array
    weights: Array  # of the calibration, on the first so many values of the evidence
    biases: Array

    def uncalibrated(self, branches: Array) -> Values:
        nodes = np.broadcast_to(self.roots, (*branches.shape[:-1], len(self.roots)))
        while True:
            values = np.take_along_axis(branches, self.feature[nodes], axis=-1)
            below = self.children[nodes, (values > self.threshold[nodes]).astype(np.intp)]
            if np.array_equal(below, nodes):
                return np.asarray(self.shares[nodes].mean(axis=-2))
            nodes = below

    @staticmethod
    def evidence(shares: Values, branches: Array) -> Values:
        """A tree's leaves cannot rank the surest cases, among which the operating point lies."""
        return np.asarray(np.log(np.concatenate([shares, branches], axis=-1) + 0.002))

    def __call__(self, branches: Array) -> Values:
        evidence = self.evidence(self.uncalibrated(branches), branches)
        return softmax(evidence[..., : len(self.weights)] @ self.weights + self.biases)


@dataclass(frozen=True, eq=False)
class Mixtures(Stored):
    """For each class, three Gaussians on the map, from the most typical to the least."""

    weights: Array  # class x subtype
    means: Array
    covariances: Array

    def densities(self, position: Array) -> Values:
        offsets = position[..., None, None, :] - self.means
        precisions = np.linalg.inv(self.covariances)
        distances = np.einsum("...i,...ij,...j", offsets, precisions, offsets)
        scales = self.weights / (2 * np.pi * np.sqrt(np.linalg.det(self.covariances)))
        return np.asarray(scales * np.exp(-np.minimum(distances, 1400) / 2))
