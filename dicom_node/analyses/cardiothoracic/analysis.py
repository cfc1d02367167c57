"""From an upright chest's anatomy to the cardiothoracic finding, on the source's grid."""

import math

from dicom_node.analyses.anatomy.segmentation import Anatomy
from dicom_node.analyses.cardiothoracic.measurement import measure
from dicom_node.analyses.cardiothoracic.plausibility import check_plausible
from dicom_node.analyses.cardiothoracic.verdict import judge
from dicom_node.analyses.interface import Chest, RadiographAnalysis, Setup
from dicom_node.analyses.view.check import View
from dicom_node.config import Thresholds
from dicom_node.findings import (
    ABSENT,
    PRESENT,
    PRIVATE_SCHEME,
    THORACIC_DIAMETER,
    UNDETERMINED,
    Abstained,
    Abstention,
    Cardiothoracic,
    Concept,
    Finding,
    Length,
    Line,
    Quantity,
    Segment,
)
from dicom_node.imaging.radiograph import Radiograph

NAME = "cardiothoracic"

HEART = Concept("80891009", "SCT", "Heart")
LUNG = Concept("39607008", "SCT", "Lung")
CHEST = Concept("816094009", "SCT", "Chest")
CARDIOMEGALY = Concept("8186001", "SCT", "Cardiomegaly")
CTR = Concept("CTR", PRIVATE_SCHEME, "Cardiothoracic ratio")
CARDIAC_DIAMETER = Concept("CARDIAC_DIAM", PRIVATE_SCHEME, "Transverse cardiac diameter")
RIGHT_EXTENT = Concept("CARDIAC_RIGHT", PRIVATE_SCHEME, "Right cardiac extent")
LEFT_EXTENT = Concept("CARDIAC_LEFT", PRIVATE_SCHEME, "Left cardiac extent")

# A spacing that puts an adult's thorax outside this is left over from before a resampling.
_ADULT_THORAX_MM = 180, 460


def load(setup: Setup) -> RadiographAnalysis:
    thresholds = setup.config.cardiothoracic
    return RadiographAnalysis(lambda chest: analyse(chest, thresholds), ("heart-lungs",))


def analyse(chest: Chest, thresholds: Thresholds) -> Finding:
    try:
        return _measured(chest.radiograph, chest.view, chest.anatomy, thresholds)
    except Abstained as reason:
        return Abstention(
            analysis=NAME,
            statement=f"CTR not measured, because {reason}; heart size was not assessed.",
            verdicts={CARDIOMEGALY: UNDETERMINED},
            reason=str(reason),
        )


def _measured(
    radiograph: Radiograph, view: View, anatomy: Anatomy, thresholds: Thresholds
) -> Cardiothoracic:
    view.check_whole()
    measurement = measure(anatomy)
    check_plausible(anatomy, measurement)
    ctr = round(measurement.ctr, 4)
    judgement = judge(ctr, view.projection, thresholds)

    def on_source(line: Line) -> Line:
        return anatomy.picture.source_point(*line[0]), anatomy.picture.source_point(*line[1])

    spacing = radiograph.header.spacing
    if spacing:
        thorax_mm = spacing.millimetres(on_source(measurement.thoracic_diameter))
        spacing = spacing if _ADULT_THORAX_MM[0] < thorax_mm < _ADULT_THORAX_MM[1] else None

    def length(concept: Concept, site: Concept, line: Line, remark: str = "") -> Length:
        line, comment = on_source(line), concept.meaning + remark
        if spacing:
            return Length(concept, site, line, round(spacing.millimetres(line), 1), "mm", comment)
        return Length(concept, site, line, round(math.dist(*line), 1), "pixels", comment)

    cardiac = length(CARDIAC_DIAMETER, HEART, measurement.cardiac_diameter, f" (CTR {ctr:.2f})")
    thoracic = length(THORACIC_DIAMETER, CHEST, measurement.thoracic_diameter)
    right = length(RIGHT_EXTENT, HEART, measurement.right_extent)
    left = length(LEFT_EXTENT, HEART, measurement.left_extent)
    answer = {True: PRESENT, False: ABSENT, None: UNDETERMINED}[judgement.cardiomegaly]
    return Cardiothoracic(
        analysis=NAME,
        statement=judgement.statement,
        verdicts={CARDIOMEGALY: answer},
        quantities=(Quantity(CTR, round(ctr, 2), "ratio", (cardiac.line, thoracic.line)),),
        parameters=(f"threshold {judgement.threshold:.2f}",),
        segments=(
            Segment(HEART, (255, 90, 80), anatomy.heart.source_mask(radiograph.shape)),
            Segment(LUNG, (70, 170, 255), anatomy.lungs.source_mask(radiograph.shape)),
        ),
        lengths=(cardiac, thoracic, right, left),
        notes=(
            f"Millimetres are from {spacing.calibration}."
            if spacing
            else "Lengths are in pixels: the header gives no usable spacing.",
        ),
        ctr=ctr,
        threshold=judgement.threshold,
        view=view.projection,
        cardiomegaly=judgement.cardiomegaly,
        borderline=judgement.borderline,
        cardiac_diameter=cardiac,
        thoracic_diameter=thoracic,
        right_extent=right,
        left_extent=left,
    )
