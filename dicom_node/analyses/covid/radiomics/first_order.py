"""Statistics of a zone's grey values."""

import math

import numpy as np

from dicom_node.analyses.covid.radiomics.matrices import Counts
from dicom_node.analyses.covid.radiomics.texture import entropy
from dicom_node.imaging.picture import Pixels

_PERCENTILES = np.array([0.1, 0.25, 0.5, 0.75, 0.9])


def features(values: Pixels, histogram: Counts) -> dict[str, float]:
    """`values` are sorted."""
    ordered, count = values.astype(np.float64), values.size
    # numpy.percentile would sort again.
    places = _PERCENTILES * (count - 1)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    p10, p25, median, p75, p90 = (below + (above - below) * (places % 1)).tolist()
    robust = ordered[ordered.searchsorted(p10) : ordered.searchsorted(p90, "right")]
    mean = float(ordered.mean())
    deviations = ordered - mean
    squares = deviations * deviations
    variance, shares = float(squares.mean()), histogram / count
    return {
        "Energy": count * (variance + mean**2),
        "Entropy": float(entropy(shares)),
        "Minimum": ordered[0],
        "10Percentile": p10,
        "90Percentile": p90,
        "Maximum": ordered[-1],
        "Mean": mean,
        "Median": median,
        "InterquartileRange": p75 - p25,
        "MeanAbsoluteDeviation": abs(deviations).mean(),
        "RobustMeanAbsoluteDeviation": abs(robust - robust.mean()).mean() if robust.size else 0,
        "RootMeanSquared": math.sqrt(variance + mean**2),
        "Skewness": squares @ deviations / count / (variance**1.5 or 1),
        "Kurtosis": squares @ squares / count / (variance**2 or 1),
        "Variance": variance,
        "Uniformity": shares @ shares,
    }
