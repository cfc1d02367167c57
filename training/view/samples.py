"""Random training views for the view check, with the answers that they call for."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from dicom_node.imaging.picture import Box, Pixels
from training.appearance import vary
from training.data.cases import ADULT_FRONTAL, Case
from training.framing import jittered, sampled, source_grid

UNKNOWN = -1
_KINDS = {ADULT_FRONTAL: "adult_frontal", "paediatric_chest": "child", "lateral_chest": "lateral"}

# Parts of a frontal that stand in for examinations of which there is no picture, as
# (left, top, right, bottom) in fractions of the lungs' box.
_OTHER_PARTS = (
    (-0.15, 0.72, 1.15, 1.6),  # abdomen
    (-0.3, -0.3, 0.42, 0.55),  # shoulders
    (0.58, -0.3, 1.3, 0.55),
    (-0.2, 0.0, 0.55, 1.2),  # ribs of one side
    (0.45, 0.0, 1.2, 1.2),
    (0.27, -0.2, 0.73, 1.4),  # thoracic spine
    (0.1, -0.4, 0.9, 0.3),  # neck and clavicles
)


@dataclass(frozen=True, eq=False)
class Sample:
    pixels: Pixels
    kind: str
    quarter_turns: int
    flags: tuple[int, int, int]  # inverted, cut off, AP: 0, 1 or UNKNOWN


def kind_of(case: Case) -> str:
    return _KINDS.get(case.kind, "other")


def draw(case: Case, lungs: Box | None, size: int, rng: Generator) -> Sample:
    """`lungs` is given for frontal chests, so that adults and children are framed alike."""
    pixels, kind, cut_off = case.picture().pixels, kind_of(case), UNKNOWN
    whole = Box(0, 0, pixels.shape[1], pixels.shape[0])
    choice = rng.random()
    if lungs is None:
        frame = jittered(whole.grown(rng.uniform(-0.15, 0.08)), 0.06, rng)
    elif kind == "adult_frontal" and choice < 0.1:
        part = _part(lungs, _OTHER_PARTS[rng.integers(len(_OTHER_PARTS))])
        frame, kind = jittered(part, 0.04, rng).within(pixels.shape), "other"
    else:
        frame = jittered(whole.grown(rng.uniform(-0.02, 0.06)), 0.02, rng)
        if choice > 0.55:
            frame = jittered(lungs.grown(rng.uniform(0.04, 0.25)), 0.03, rng).within(pixels.shape)
        if choice > 0.86:
            frame = _cutting(frame, lungs, rng)
        cut_off = _is_cut_off(lungs, frame.within(pixels.shape))
    if min(frame.width, frame.height) < 8:
        return draw(case, None, size, rng)

    view = vary(sampled(pixels, *source_grid(frame, size, rng), rng), rng)
    turns = int(rng.integers(4)) if rng.random() < (0.8 if kind == "other" else 0.22) else 0
    inverted = int(rng.random() < 0.12)
    view = np.ascontiguousarray(np.rot90(1 - view if inverted else view, turns))
    ap = {"PA": 0, "AP": 1}.get(case.view, UNKNOWN) if kind == "adult_frontal" else UNKNOWN
    return Sample(view, kind, UNKNOWN if kind == "other" else turns, (inverted, cut_off, ap))


def _part(lungs: Box, fractions: tuple[float, float, float, float]) -> Box:
    edges = np.multiply(fractions, (lungs.width, lungs.height) * 2) + (lungs.left, lungs.top) * 2
    return Box(*np.rint(edges).astype(int).tolist())


def _cutting(frame: Box, lungs: Box, rng: Generator) -> Box:
    side, depth = rng.uniform(0.05, 0.22), rng.uniform(0.18, 0.4)
    edge = int(rng.integers(4))
    edges = list(frame)
    edges[edge] = _part(lungs, (side, depth, 1 - side, 1 - depth))[edge]
    return Box(*edges)


def _is_cut_off(lungs: Box, frame: Box) -> int:
    """A clipped apex or costophrenic angle is everyday work, and is taught as neither."""
    sides = max(frame.left - lungs.left, lungs.right - frame.right) / lungs.width
    ends = max(frame.top - lungs.top, lungs.bottom - frame.bottom) / lungs.height
    if sides > 0.045 or ends > 0.17:
        return 1
    return 0 if sides < -0.005 and ends < 0.03 else UNKNOWN
