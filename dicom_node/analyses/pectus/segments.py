"""The landmarks' structures on the source slices."""

import numpy as np

from dicom_node.analyses.pectus.region import SternalRegion
from dicom_node.findings import Concept, Segment
from dicom_node.imaging.ct.volume import Volume
from dicom_node.imaging.picture import Picture

CAVITY = Concept("43799004", "SCT", "Thoracic cavity")
VERTEBRA = Concept("3572006", "SCT", "Body of vertebra")
STERNUM = Concept("56873002", "SCT", "Sternum")
_COLOURS = {CAVITY: (70, 170, 255), VERTEBRA: (255, 90, 80), STERNUM: (90, 230, 120)}
_MOST_SLICES = 256


def segments_of(volume: Volume, region: SternalRegion) -> tuple[Segment, ...]:
    """Slices between the measured ones are interpolated, unless the SEG would grow too large."""
    measured = [level.index for level in region.levels]
    between = range(measured[0], measured[-1] + 1)
    images = tuple(between if len(between) <= _MOST_SLICES else measured)
    places = np.interp(volume.levels[list(images)], volume.levels[measured], range(len(measured)))
    shape = volume.slices[0].shape
    masks = np.zeros((len(_COLOURS), len(images), *shape), np.bool_)
    for plane, (image, place) in enumerate(zip(images, places.tolist(), strict=True)):
        above, below = (region.levels[int(f(place))].landmarks.logits for f in (np.floor, np.ceil))
        cavity, vertebra, sternum = above + (below - above) * np.float32(place % 1)
        to_source = region.frame.to_source(volume, image, len(cavity))
        for mask, logits in zip(
            masks, (_without_spine(cavity, vertebra), vertebra, sternum), strict=True
        ):
            mask[plane] = Picture(logits, to_source).source_mask(shape)
    return tuple(
        Segment(organ, colour, mask, images)
        for (organ, colour), mask in zip(_COLOURS.items(), masks, strict=True)
    )


def _without_spine(cavity: np.ndarray, vertebra: np.ndarray) -> np.ndarray:
    """The model's cavity takes in the vertebral body and all that lies behind it."""
    return np.asarray(np.minimum(cavity, -np.maximum.accumulate(vertebra, axis=0)))
