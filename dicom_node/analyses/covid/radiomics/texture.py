"""Texture features from their matrices. Where there are directions, their mean is taken."""

import numpy as np
from numpy.typing import NDArray

from dicom_node.analyses.covid.radiomics.matrices import Counts, Values, summary_of_pairs

# One set of formulas serves runs, zones and dependences, each under names of its own.
_EMPHASES = (
    "{short}Emphasis {long}Emphasis {size}NonUniformity {size}NonUniformityNormalized "
    "{kind}Variance {kind}Entropy LowGrayLevel{of}Emphasis HighGrayLevel{of}Emphasis "
    "{short}LowGrayLevelEmphasis {short}HighGrayLevelEmphasis {long}LowGrayLevelEmphasis "
    "{long}HighGrayLevelEmphasis"
)
_SPREADS = (
    " GrayLevelNonUniformity GrayLevelNonUniformityNormalized GrayLevelVariance {kind}Percentage"
)
_RUNS = (_EMPHASES + _SPREADS).format(
    short="ShortRun", long="LongRun", size="RunLength", kind="Run", of="Run"
)
_ZONES = (_EMPHASES + _SPREADS).format(
    short="SmallArea", long="LargeArea", size="SizeZone", kind="Zone", of="Zone"
)
_DEPENDENCES = _EMPHASES.format(
    short="SmallDependence", long="LargeDependence", size="Dependence", kind="Dependence", of=""
)


def entropy(shares: Values) -> Values:
    """Along the last axis."""
    # Single precision is several times quicker here, and right to a part in a million.
    logarithms = np.log2(shares.astype(np.float32) + np.float32(1e-30))
    return np.asarray(-np.einsum("...i,...i", shares, logarithms))


def co_occurrence(pairs: Counts) -> dict[str, float]:
    size = pairs.shape[1]
    cells, marginal, sums, differences = summary_of_pairs(pairs)
    k, total = np.arange(size, dtype=np.float64), np.arange(2 * size)
    mean, contrast, distance = marginal @ k, differences @ k**2, differences @ k
    centred = total - 2 * mean[:, None]
    spread = sums * centred * centred
    tendency = spread.sum(axis=1)
    variance, covariance = (tendency + contrast) / 4, (tendency - contrast) / 4
    single, both = entropy(marginal), entropy(cells)
    flat = variance < 1e-12
    found = {
        "Autocorrelation": covariance + mean**2,
        "JointAverage": mean,
        "ClusterProminence": (spread * centred * centred).sum(axis=1),
        "ClusterShade": (spread * centred).sum(axis=1),
        "ClusterTendency": tendency,
        "Contrast": contrast,
        "Correlation": (covariance + flat) / (variance + flat),
        "DifferenceAverage": distance,
        "DifferenceEntropy": entropy(differences),
        "DifferenceVariance": contrast - distance**2,
        "JointEnergy": np.einsum("ij,ij->i", cells, cells),
        "JointEntropy": both,
        "Imc1": (both - 2 * single) / (single + flat),
        "Imc2": np.sqrt(np.maximum(1 - np.exp(2 * (both - 2 * single)), 0)),
        "Idm": differences @ (1 / (1 + k**2)),
        "Idmn": differences @ (1 / (1 + (k / (size - 1)) ** 2)),
        "Id": differences @ (1 / (1 + k)),
        "Idn": differences @ (1 / (1 + k / (size - 1))),
        "InverseVariance": differences[:, 1:] @ k[1:] ** -2,
        "MaximumProbability": cells.max(axis=1),
        "SumEntropy": entropy(sums),
        "SumSquares": variance,
    }
    return dict(zip(found, np.mean(list(found.values()), axis=1).tolist(), strict=True))


def run_length(runs: Counts, pixels: int) -> dict[str, float]:
    lengths = np.flatnonzero(runs.max(axis=0).max(axis=1))
    return _emphases(_RUNS, runs[:, lengths].transpose(0, 2, 1), lengths, pixels)


def size_zone(zones: Counts, pixels: int) -> dict[str, float]:
    levels, sizes = zones
    occurs = np.bincount(sizes) > 0
    present, column = np.flatnonzero(occurs), occurs.cumsum() - 1
    rows = int(levels.max()) + 1
    matrix = np.bincount(levels * present.size + column[sizes], minlength=rows * present.size)
    return _emphases(_ZONES, matrix.astype(np.int32).reshape(1, rows, -1), present, pixels)


def dependence(dependences: Counts, pixels: int) -> dict[str, float]:
    return _emphases(_DEPENDENCES, dependences[None], np.arange(1, 10), pixels)


def _emphases(names: str, counts: Counts, sizes: NDArray[np.intp], pixels: int) -> dict[str, float]:
    """`counts` is direction x level x size, with a column for each of `sizes`."""
    total = counts.sum(axis=(1, 2))
    shares = counts[:, 1:] / total[:, None, None]
    powers = np.array([[-2.0], [0], [1], [2]])
    level_powers, size_powers = np.arange(1, counts.shape[1]) ** powers, sizes**powers
    by_size, by_level = level_powers[1] @ shares, shares @ size_powers[1]
    # The mean of level ** i * size ** j, for each pair of those powers.
    low, plain, first, high = (level_powers @ shares @ size_powers.T).transpose(1, 2, 0)
    size_squares, level_squares = (by_size**2).sum(axis=1), (by_level**2).sum(axis=1)
    values = [
        *(plain[0], plain[3], size_squares * total, size_squares),
        *(plain[3] - plain[2] ** 2, entropy(shares.reshape(len(shares), -1))),
        *(low[1], high[1], low[0], high[0], low[3], high[3]),
        *(level_squares * total, level_squares, high[1] - first[1] ** 2, total / pixels),
    ]
    return dict(zip(names.split(), np.mean(values, axis=1).tolist(), strict=False))


def tone_difference(histogram: Counts, distances: Values) -> dict[str, float]:
    levels, count = np.flatnonzero(histogram), histogram.sum()
    shares, distances = histogram[levels] / count, distances[levels]
    gaps = abs(np.subtract.outer(levels, levels)).astype(np.float64)
    squares, weighted = gaps * gaps, shares * distances
    moments = levels * shares
    unevenness = abs(np.subtract.outer(moments, moments)).sum()
    pairings = len(levels) * (len(levels) - 1) or 1
    return {
        "Coarseness": 1 / weighted.sum() if weighted.any() else 1e6,
        "Contrast": shares @ squares @ shares / pairings * distances.sum() / count,
        "Busyness": weighted.sum() / unevenness if unevenness else 0,
        "Complexity": 2 * (weighted @ (gaps / np.add.outer(shares, shares))).sum() / count,
        "Strength": 2 * (shares @ squares).sum() / distances.sum() if distances.any() else 0,
    }
