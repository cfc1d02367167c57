"""The one rule that splits patients, for every model and the unlabelled set alike."""

import hashlib
from typing import Literal

Fold = Literal["train", "validation", "test"]

# Journals and websites reprint each other's patients, so these are left out together or not at all.
PUBLISHED_FIGURES = frozenset(
    {
        "case_reports",
        "radiopaedia",
        "eurorad",
        "sirm",
        "figure1",
        "social_media",
        "web_unattributed",
    }
)


def fold_of(patient: str) -> Fold:
    """70% train; 10% validation, which sets thresholds; 20% test, which is only reported on."""
    tenth = _number(patient) % 10
    return "test" if tenth < 2 else "validation" if tenth == 2 else "train"


def inner_fold_of(patient: str, count: int) -> int:
    """For cross-validation. It does not depend on `fold_of`."""
    return _number(patient) // 10 % count


def _number(patient: str) -> int:
    return int.from_bytes(hashlib.sha256(patient.encode()).digest()[:8])


def site_of(source: str) -> str:
    """The unit that can be left out of training."""
    return "figures" if source in PUBLISHED_FIGURES else source
