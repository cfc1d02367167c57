"""The radiomic features of three lung zones, to PyRadiomics' definitions but many times faster."""

from itertools import pairwise

import numpy as np

from dicom_node.analyses.covid.radiomics import first_order, matrices, texture
from dicom_node.analyses.covid.radiomics.matrices import Values
from dicom_node.imaging.picture import Box, Mask, Pixels

BIN_WIDTH = 0.01
ZONES = "upper", "middle", "lower"


def zones(lungs: Mask) -> list[slice]:
    """The rows of each third of the lungs' height."""
    box = Box.around(lungs)
    edges = [box.top + box.height * third // 3 for third in range(4)]
    return [slice(top, bottom) for top, bottom in pairwise(edges)]


def named_features(pixels: Pixels, mask: Mask, bin_width: float = BIN_WIDTH) -> dict[str, float]:
    """87 features of one zone, under PyRadiomics' names.

    Of its 93, five follow from others (total energy, range, sum average, and the dependence
    matrix's grey-level non-uniformity and variance), and MCC needs a slow eigenvalue.
    """
    values = np.sort(pixels[mask])
    levels = matrices.binned(pixels, mask, bin_width, float(values[0]))
    flat, width, size = levels.ravel(), levels.shape[1], int(levels.max()) + 1
    pairs, runs = matrices.pairs_and_runs(flat, width, size)
    dependences, tones = matrices.neighbourhoods(flat, width, size)
    histogram = dependences.sum(axis=1)
    classes = {
        "firstorder": first_order.features(values, histogram),
        "glcm": texture.co_occurrence(pairs),
        "glrlm": texture.run_length(runs, values.size),
        "glszm": texture.size_zone(matrices.zones(flat, width), values.size),
        "gldm": texture.dependence(dependences, values.size),
        "ngtdm": texture.tone_difference(histogram, tones),
    }
    return {f"{kind}_{name}": x for kind, found in classes.items() for name, x in found.items()}


def features(pixels: Pixels, lungs: Mask, bin_width: float = BIN_WIDTH) -> Values:
    """All 261."""
    found = (named_features(pixels[rows], lungs[rows], bin_width) for rows in zones(lungs))
    return np.array([value for zone in found for value in zone.values()])
