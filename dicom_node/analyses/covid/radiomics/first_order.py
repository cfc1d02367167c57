"""Statistics of a zone's grey values."""

import math

import numpy as np

from dicom_node.analyses.covid.radiomics.matrices import Counts, compiled
from dicom_node.analyses.covid.radiomics.texture import entropy
from dicom_node.imaging.picture import Pixels

_PERCENTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


def features(values: Pixels, histogram: Counts) -> dict[str, float]:
    """`values` are sorted."""
    count = values.size
    # numpy.percentile would sort again.
    places = _PERCENTILES * (count - 1)
    below, above = (values[end(places).astype(int)].astype(float) for end in (np.floor, np.ceil))
    p10, p25, median, p75, p90 = (below + (above - below) * (places % 1)).tolist()
    # The robust values are those from the first that is not below p10 to the last not above p90.
    first, last = (
        values.searchsorted(np.float32(above[0])),
        values.searchsorted(np.float32(below[-1]), "right"),
    )
    mean, deviation, variance, third, fourth = _moments(values)
    shares = histogram / count
    return {
        "Energy": count * (variance + mean**2),
        "Entropy": float(entropy(shares)),
        "Minimum": float(values[0]),
        "10Percentile": p10,
        "90Percentile": p90,
        "Maximum": float(values[-1]),
        "Mean": mean,
        "Median": median,
        "InterquartileRange": p75 - p25,
        "MeanAbsoluteDeviation": deviation,
        "RobustMeanAbsoluteDeviation": _moments(values[first:last])[1] if first < last else 0,
        "RootMeanSquared": math.sqrt(variance + mean**2),
        "Skewness": third / (variance**1.5 or 1),
        "Kurtosis": fourth / (variance**2 or 1),
        "Variance": variance,
        "Uniformity": shares @ shares,
    }


@compiled
def _moments(values: Pixels) -> tuple[float, float, float, float, float]:
    """The mean, the mean absolute deviation, and the second to fourth central moments."""
    mean = first = second = third = fourth = 0.0
    for value in values:
        mean += value
    mean /= values.size
    for value in values:
        deviation = value - mean
        first += abs(deviation)
        second += deviation**2
        third += deviation**3
        fourth += deviation**4
    count = values.size
    return mean, first / count, second / count, third / count, fourth / count
