"""What a case's masks can teach, given that collections outline heart and lungs differently."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dicom_node.imaging.picture import Box, Mask
from training.data.cases import Case, read_mask

LungConvention = Literal["visible", "behind_heart"]

# These draw the heart up into the mediastinum, each to its own height. Their side borders hold.
_WIDTH_ONLY = {"wingspan", "covid_gb"}


@dataclass(frozen=True, eq=False)
class Target:
    """Heart and lungs, and for each the pixels that count in the loss."""

    heart: Mask
    lungs: Mask
    heart_known: Mask
    lungs_known: Mask

    def planes(self) -> NDArray[np.uint8]:
        masks = self.heart, self.lungs, self.heart_known, self.lungs_known
        return np.stack(masks, axis=-1).view(np.uint8) * np.uint8(255)


def target_of(case: Case, convention: LungConvention) -> Target:
    assert case.lungs_mask
    lungs = read_mask(case.lungs_mask)
    heart = read_mask(case.heart_mask) if case.heart_mask else np.zeros_like(lungs)
    heart_known = np.full_like(lungs, case.heart_mask is not None)
    if case.heart_mask and case.mask_source in _WIDTH_ONLY:
        heart_known = _sides_of(heart)
    lungs_known = np.ones_like(lungs)
    if case.lung_convention != convention:
        lungs_known = ~heart if convention == "behind_heart" and heart.any() else _outer(lungs)
    return Target(heart, lungs, heart_known, lungs_known)


def _sides_of(heart: Mask) -> Mask:
    """The rows where the heart is widest, and all that lies beside it."""
    box = Box.around(heart)
    widest = [*np.flatnonzero(heart[:, box.left]), *np.flatnonzero(heart[:, box.right - 1])]
    known = np.ones_like(heart)
    known[:, box.left : box.right] = False
    known[max(min(widest) - box.width // 6, 0) : int(np.median(widest)) + 1] = True
    return known


def _outer(lungs: Mask) -> Mask:
    """The apices and chest wall: both conventions agree there, and not near the heart."""
    box = Box.around(lungs)
    side = box.width // 9
    known = np.ones_like(lungs)
    known[box.top + box.height // 6 :, box.left + side : box.right - side] = False
    return known
