"""The measured lines as a Grayscale Softcopy Presentation State on the source image."""

from pydicom import Dataset
from pydicom.uid import GrayscaleSoftcopyPresentationStateStorage

from dicom_node.findings import DISCLAIMER, Finding, Findings, Length, Result
from dicom_node.imaging.header import first_number, is_negative
from dicom_node.results.encoding import add, item
from dicom_node.results.identity import finished, new_series
from dicom_node.results.source import Source

_LAYER = "AI"
_CHEST_WALL_WINDOW = 40, 500


def build_presentation(source: Source, findings: Findings, header: Dataset) -> Result | None:
    """None if nothing was measured. `header` is the source's, whose grey scale is kept."""
    answers = [answer for answer in findings.answers if answer.lengths]
    if not answers or header.get("SamplesPerPixel", 1) > 1:  # the class is for grey images
        return None
    state = new_series(
        source.identity, findings, GrayscaleSoftcopyPresentationStateStorage, "PR", 9003, "lines"
    )
    images = [item(**source.reference(answers[0].image))]
    rows, columns = source.shape
    area = item(
        DisplayedAreaTopLeftHandCorner=(1, 1),
        DisplayedAreaBottomRightHandCorner=(columns, rows),
        PresentationSizeMode="SCALE TO FIT",
        PresentationPixelAspectRatio=(round(1000 * source.spacing[0] / source.spacing[1]), 1000),
    )
    add(
        state,
        BodyPartExamined="CHEST",
        ContentLabel="UNVERIFIED",
        ContentDescription=f"UNVERIFIED; {DISCLAIMER}",
        ContentCreatorName="",
        PresentationCreationDate=str(state.SeriesDate),
        PresentationCreationTime=str(state.SeriesTime),
        ReferencedSeriesSequence=[
            item(SeriesInstanceUID=source.series_uid, ReferencedImageSequence=images)
        ],
        DisplayedAreaSelectionSequence=[area],
        GraphicLayerSequence=[item(GraphicLayer=_LAYER, GraphicLayerOrder=1)],
        GraphicAnnotationSequence=[_annotation(source, answer) for answer in answers],
        PresentationLUTShape="INVERSE" if is_negative(header) else "IDENTITY",
    )
    _add_grey_scale(state, source, header, answers[0].image)
    return finished(state)


def _annotation(source: Source, answer: Finding) -> bytes:
    caption = item(
        BoundingBoxAnnotationUnits="DISPLAY",
        UnformattedTextValue=f"{answer.statement} Unverified AI result: {DISCLAIMER}.",
        BoundingBoxTopLeftHandCorner=(0.02, 0.9),
        BoundingBoxBottomRightHandCorner=(0.98, 0.99),
        BoundingBoxTextHorizontalJustification="LEFT",
    )
    return item(
        ReferencedImageSequence=[item(**source.reference(answer.image))],
        GraphicLayer=_LAYER,
        GraphicObjectSequence=[_line(length) for length in answer.lengths],
        TextObjectSequence=[*map(_label, answer.decisive_lengths), caption],
    )


def _line(length: Length) -> bytes:
    return item(
        GraphicAnnotationUnits="PIXEL",
        GraphicDimensions=2,
        NumberOfGraphicPoints=2,
        GraphicData=[*length.line[0], *length.line[1]],
        GraphicType="POLYLINE",
    )


def _label(length: Length) -> bytes:
    return item(
        AnchorPointAnnotationUnits="PIXEL",
        UnformattedTextValue=f"{length.value:.0f} {length.unit}",
        AnchorPoint=length.line[0],
        AnchorPointVisibility="N",
    )


def _add_grey_scale(state: Dataset, source: Source, header: Dataset, image: int) -> None:
    """A viewer that applies a presentation state ignores the image's own rescale and window."""
    if source.slices:
        slope, intercept = source.slices[image].rescale
        centre, width = _CHEST_WALL_WINDOW
        add(state, RescaleSlope=slope, RescaleIntercept=intercept, RescaleType="HU")
        add(state, SoftcopyVOILUTSequence=[item(WindowCenter=centre, WindowWidth=width)])
        return
    if header.get("ModalityLUTSequence"):
        state.ModalityLUTSequence = [_table(header.ModalityLUTSequence[0])]
        state.ModalityLUTSequence[0].ModalityLUTType = "US"
    elif gain := first_number(header, "RescaleSlope"):
        intercept = first_number(header, "RescaleIntercept") or 0
        add(state, RescaleSlope=gain, RescaleIntercept=intercept, RescaleType="US")
    if header.get("VOILUTSequence"):
        window = Dataset()
        window.VOILUTSequence = [_table(header.VOILUTSequence[0])]
        state.SoftcopyVOILUTSequence = [window]
    elif (span := first_number(header, "WindowWidth")) and span >= 1:
        level = first_number(header, "WindowCenter") or 0
        add(state, SoftcopyVOILUTSequence=[item(WindowCenter=level, WindowWidth=span)])


def _table(lut: Dataset) -> Dataset:
    """Without its explanation, which is in the source's character set."""
    return Dataset({lut[keyword].tag: lut[keyword] for keyword in ("LUTDescriptor", "LUTData")})
