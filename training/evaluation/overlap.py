"""How far two masks agree."""

from dicom_node.imaging.picture import Mask
from training.data.cases import Case, read_mask


def dice(one: Mask, other: Mask) -> float:
    return 2 * int((one & other).sum()) / max(int(one.sum() + other.sum()), 1)


def jaccard(one: Mask, other: Mask) -> float:
    return int((one & other).sum()) / max(int((one | other).sum()), 1)


def mask_overlaps(case: Case, heart: Mask, lungs: Mask, convention: str) -> dict[str, float]:
    """Only like with like: lungs of the other convention are compared outside the heart."""
    if not case.lungs_mask:
        return {}
    true_lungs = read_mask(case.lungs_mask)
    true_heart = read_mask(case.heart_mask) if case.heart_mask else None
    pairs = {}
    if convention == f"lungs_{case.lung_convention}":
        pairs["lungs"] = lungs, true_lungs
    elif true_heart is not None:
        pairs["lungs"] = lungs & ~true_heart, true_lungs & ~true_heart
    # That collection's heart has the mediastinum in it.
    if true_heart is not None and case.mask_source != "covid_gb":
        pairs["heart"] = heart, true_heart
    return {
        f"{score.__name__.capitalize()}, {organ}": score(*masks)
        for organ, masks in pairs.items()
        for score in (dice, jaccard)
    }
