"""Heart and lungs on an upright frontal chest."""

from dataclasses import dataclass

from dicom_node.analyses.outlines import largest
from dicom_node.analyses.prediction import predict
from dicom_node.imaging.picture import Box, Picture
from dicom_node.inference.model import Model

THORAX_MARGIN = 0.09
_SMALLEST_THORAX = 16


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Three pictures on one grid. `heart` and `lungs` hold logits: the outline is at zero."""

    picture: Picture
    heart: Picture
    lungs: Picture
    first_look: "Anatomy | None" = None


def segment(model: Model, picture: Picture) -> Anatomy:
    """Look at the whole picture, then at the thorax alone.

    The second look has more pixels on the anatomy and does not depend on what surrounds it.
    """
    first = _look(model, picture)
    lungs = Picture(picture.pixels).showing(first.lungs.pixels)  # with `picture` as its source
    thorax = lungs.source_box(Box.around(lungs.pixels > 0))
    if min(thorax.width, thorax.height) < _SMALLEST_THORAX:
        return first
    second = _look(model, picture.cropped(thorax.grown(THORAX_MARGIN)))
    return Anatomy(second.picture, second.heart, second.lungs, first)


def _look(model: Model, picture: Picture) -> Anatomy:
    size = model.manifest.size
    picture = picture.resized(size)
    heart, lungs = (
        Picture(logits).resized(size).pixels for logits in predict(model, picture)["masks"]
    )
    return Anatomy(picture, picture.showing(largest(heart, 1)), picture.showing(largest(lungs, 2)))
