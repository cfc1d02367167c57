"""The check before every radiograph analysis: the pixels decide, with the header as evidence."""

from dataclasses import dataclass

from dicom_node.analyses.view.pixels import Reading, read
from dicom_node.findings import Abstained, Declined, Projection
from dicom_node.imaging.header import Header
from dicom_node.imaging.picture import Picture
from dicom_node.inference.model import Model

_LOOKS_LIKE = {
    "child": "the picture looks like a child's chest; the node is made for adults",
    "lateral": "the picture looks like a lateral view, not a frontal chest",
    "other": "the picture does not look like a frontal chest radiograph",
}


@dataclass(frozen=True, eq=False)
class View:
    picture: Picture  # upright and bone white
    projection: Projection | None
    cut_off: bool
    notes: tuple[str, ...]

    def check_whole(self) -> None:
        if self.cut_off:
            raise Abstained("the chest is cut off at the edge of the image")


def check_view(model: Model, picture: Picture, header: Header) -> View:
    """Raises `Declined` unless this is the frontal chest of an adult."""
    thresholds = model.manifest.thresholds
    notes = []
    reading = read(model, picture)
    if reading.quarter_turns:
        picture = picture.turned(-reading.quarter_turns)
        notes.append(f"The image is turned by {90 * reading.quarter_turns} degrees anticlockwise.")
    if reading.inverted:
        picture = picture.inverted()
        notes.append("The image displays as a negative.")
    if reading.needs_correction:
        reading = read(model, picture)

    if reading.adult_frontal < thresholds["adult_frontal"]:
        raise Declined(_LOOKS_LIKE[reading.otherwise])
    if header.doubt and reading.adult_frontal < thresholds["adult_frontal_against_header"]:
        raise Declined(f"{header.doubt}, and the picture does not clearly show a frontal chest")
    if reading.needs_correction:
        raise Declined("the picture's orientation or polarity cannot be determined")

    seen = _projection_seen(reading, thresholds["projection"])
    projection = header.projection or seen
    if seen and seen != projection:
        notes.append(f"The header says {projection}, but the picture looks {seen}.")
        projection = None
    elif seen and not header.projection:
        notes.append(f"The header names no frontal view; {seen} was read from the picture.")
    return View(picture, projection, reading.cut_off > thresholds["cut_off"], tuple(notes))


def _projection_seen(reading: Reading, margin: float) -> Projection | None:
    if abs(reading.ap) < margin:
        return None
    return "AP" if reading.ap > 0 else "PA"
