"""The statistics of the evaluation, with 95% confidence intervals."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

Values = NDArray[np.float64]
_RESAMPLES = 1000


def icc(one: Values, other: Values) -> float:
    """Absolute agreement of single measurements, two-way: ICC(2,1)."""
    table = np.stack([one, other], axis=1)
    count, grand = len(table), table.mean()
    subjects, raters = table.mean(axis=1, keepdims=True), table.mean(axis=0, keepdims=True)
    between = 2 * np.square(subjects - grand).sum() / (count - 1)
    rater = count * np.square(raters - grand).sum()
    error = np.square(table - subjects - raters + grand).sum() / (count - 1)
    return float((between - error) / (between + error + 2 * (rater - error) / count))


def auc(scores: Values, truth: Values) -> float:
    positives, negatives = scores[truth == 1], scores[truth == 0]
    if not (positives.size and negatives.size):
        return math.nan
    return float((np.sign(positives[:, None] - negatives).mean() + 1) / 2)


def correlation(one: Values, other: Values) -> float:
    return float(np.corrcoef(one, other)[0, 1])


def mean(values: Values) -> float:
    return float(values.mean()) if values.size else math.nan


def estimate(
    statistic: Callable[..., float], patients: Sequence[str], *columns: ArrayLike, digits: int = 3
) -> str:
    """The statistic of the columns, and its interval from resampling whole patients."""
    arrays = [np.asarray(column, np.float64) for column in columns]
    if len(set(patients)) < 3:
        return ""
    value = statistic(*arrays)
    if math.isnan(value):
        return ""
    groups = [np.flatnonzero(np.equal(patients, patient)) for patient in sorted(set(patients))]
    draws = np.random.default_rng(0).integers(len(groups), size=(_RESAMPLES, len(groups)))
    picks = (np.concatenate([groups[group] for group in draw]) for draw in draws)
    with np.errstate(invalid="ignore", divide="ignore"):
        resampled = [statistic(*(array[pick] for array in arrays)) for pick in picks]
    low, high = np.nanquantile(resampled, [0.025, 0.975])
    return f"{value:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def share(outcomes: Sequence[bool]) -> str:
    """With Wilson's interval, which stays honest at none and at all."""
    if not outcomes:
        return ""
    hits, count = int(sum(outcomes)), len(outcomes)
    low, high = stats.binomtest(hits, count).proportion_ci(method="wilson")
    return f"{hits}/{count} = {hits / count:.1%} ({100 * low:.0f} to {100 * high:.0f})"
