"""Outlines in a map of logits. They lie at zero, and so between pixels."""

import cv2
import numpy as np

from dicom_node.imaging.picture import Pixels


def largest(logits: Pixels, count: int) -> Pixels:
    """Keep the largest regions and fill their holes, leaving the logits at their edges alone."""
    inside = logits > 0
    outlines, _ = cv2.findContours(
        inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    kept = np.zeros(logits.shape, np.uint8)
    cv2.drawContours(kept, sorted(outlines, key=cv2.contourArea)[-count:], -1, (1,), cv2.FILLED)
    return np.where(kept.view(np.bool_) == inside, logits, -logits)


def borders(logits: Pixels) -> tuple[Pixels, Pixels, Pixels]:
    """The centre of each row that the organ is in, and where the logits cross zero at its ends."""
    rows = np.flatnonzero(logits.max(axis=1) > 0)
    lefts = _first_crossing(logits[rows])
    rights = logits.shape[1] - _first_crossing(logits[rows, ::-1])
    return (rows + 0.5).astype(np.float32), lefts, rights.astype(np.float32)


def _first_crossing(logits: Pixels) -> Pixels:
    first = (logits > 0).argmax(axis=1)
    each = np.arange(len(logits))
    inside = logits[each, first]
    # An organ that reaches the picture's edge ends there.
    outside = np.where(first > 0, logits[each, first - 1], -inside)
    return np.asarray(first + 0.5 - inside / (inside - outside), np.float32)
