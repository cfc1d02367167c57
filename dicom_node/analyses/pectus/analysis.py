"""From a CT volume to the pectus excavatum finding, and its wording."""

import math
from functools import partial

from dicom_node.analyses.interface import CtAnalysis, Setup
from dicom_node.analyses.pectus.frame import Survey
from dicom_node.analyses.pectus.indices import SEVERITIES, judge
from dicom_node.analyses.pectus.pictures import grad_cam_png, profile_png
from dicom_node.analyses.pectus.region import SternalRegion, find_region
from dicom_node.analyses.pectus.segments import CAVITY, STERNUM, segments_of
from dicom_node.analyses.pectus.vote import Ballot, majority
from dicom_node.findings import (
    ABSENT,
    PRESENT,
    PRIVATE_SCHEME,
    THORACIC_DIAMETER,
    UNDETERMINED,
    Abstained,
    Abstention,
    Concept,
    Finding,
    Length,
    Line,
    Pectus,
    PectusLevel,
    Quantity,
)
from dicom_node.imaging.ct.volume import Volume
from dicom_node.inference.model import Model

NAME = "pectus"

PECTUS = Concept("391987005", "SCT", "Pectus excavatum")
GRADE = Concept("PECTUS_GRADE", PRIVATE_SCHEME, "Pectus excavatum verdict")
VOTE = Concept("PECTUS_VOTE", PRIVATE_SCHEME, "Pectus excavatum vote of the network")
HALLER = Concept("HALLER_INDEX", PRIVATE_SCHEME, "Haller index")
CORRECTION = Concept("CORRECTION_INDEX", PRIVATE_SCHEME, "Correction index")
TO_STERNUM = Concept("SPINE_STERNUM", PRIVATE_SCHEME, "Vertebra to sternum distance")
TO_WALL = Concept("SPINE_WALL", PRIVATE_SCHEME, "Vertebra to anterior chest wall distance")
_GRADES = {
    "normal": Concept("17621005", "SCT", "Normal"),
    "mild": Concept("255604002", "SCT", "Mild"),
    "severe": Concept("24484000", "SCT", "Severe"),
}
_CAVEAT = (
    "The networks have seen no real pectus excavatum, only funnels pressed into normal chests."
)


def load(setup: Setup) -> CtAnalysis:
    names = "chest-wall", NAME
    models = [setup.models[name] for name in names]
    return CtAnalysis(lambda series: analyse(series.volume, series.name, *models), names)


def analyse(volume: Volume, series: str, chest_wall: Model, classifier: Model) -> Finding:
    """Raises `Declined` if the scan is not of the lower sternum."""
    try:
        survey = Survey.of(volume)
        if gap := volume.gap():
            raise Abstained(f"slices are missing, leaving a gap of {gap:.3g} mm")
        return _measured(volume, series, find_region(volume, survey, chest_wall), classifier)
    except Abstained as reason:
        return Abstention(
            analysis=NAME,
            statement=f"Pectus excavatum not assessed in {series}, because {reason}.",
            verdicts={PECTUS: UNDETERMINED},
            image=len(volume.slices) // 2,
            reason=str(reason),
        )


def _measured(volume: Volume, series: str, region: SternalRegion, classifier: Model) -> Pectus:
    key = region.deepest
    haller, correction = round(key.indices.haller, 3), round(key.indices.correction, 4)
    verdict, words = judge(haller, correction)
    ballots = [Ballot.of(classifier, level.landmarks.picture) for level in region.levels]
    opinions = [ballot.severity for ballot in ballots]
    vote, shares = majority(opinions), {s: opinions.count(s) / len(opinions) for s in SEVERITIES}

    def length(concept: Concept, site: Concept, line: Line, remark: str = "") -> Length:
        start, end = (key.landmarks.picture.source_point(*point) for point in line)
        value = round(math.dist(*line) * region.pixel_mm, 1)
        return Length(concept, site, (start, end), value, "mm", concept.meaning + remark)

    remark = f" (Haller index {haller:.2f})"
    width = length(THORACIC_DIAMETER, CAVITY, key.indices.transverse, remark)
    a = length(TO_STERNUM, STERNUM, key.indices.sternum)
    b = length(TO_WALL, CAVITY, key.indices.wall, f" (correction index {correction:.0%})")
    levels, place = _profile(volume, region, ballots), region.levels.index(key)
    image = volume.slices[key.index]
    where = f"{series}, {'frame' if image.frame else 'image'} {image.number or key.index + 1}"
    indices = f"Haller index {haller:.2f}, correction index {correction:.0%}"
    percent = ", ".join(f"{share:.0%} {severity}" for severity, share in shares.items())
    return Pectus(
        analysis=NAME,
        statement=f"{indices} ({where}): {words}.",
        verdicts={
            PECTUS: ABSENT if verdict == "normal" else PRESENT,
            GRADE: _GRADES[verdict],
            VOTE: _GRADES[vote],
        },
        image=key.index,
        quantities=(
            Quantity(HALLER, round(haller, 2), "ratio", (width.line, a.line)),
            Quantity(CORRECTION, round(100 * correction), "%", (a.line, b.line)),
        ),
        segments=segments_of(volume, region),
        lengths=(width, a, b),
        notes=(
            f"The sternum lies {b.value - a.value:.0f} mm behind the foremost inner chest wall.",
            f"Of {len(ballots)} slices, the network classed {percent}; its vote is {vote}."
            + ("" if vote == verdict else " The measurement decides."),
            _CAVEAT,
        ),
        pictures={
            "profile": partial(profile_png, levels, place),
            "grad-cam": partial(grad_cam_png, key.landmarks.picture, ballots[place]),
        },
        verdict=verdict,
        haller_index=haller,
        correction_index=correction,
        slice_proportions={severity: round(share, 4) for severity, share in shares.items()},
        vote=vote,
        levels=levels,
    )


def _profile(
    volume: Volume, region: SternalRegion, ballots: list[Ballot]
) -> tuple[PectusLevel, ...]:
    top = volume.levels[region.levels[0].index]
    return tuple(
        PectusLevel(
            image=level.index,
            below_top_mm=float(volume.levels[level.index] - top),
            sternum_to_spine_mm=level.indices.a * region.pixel_mm,
            haller_index=level.indices.haller,
            correction_index=level.indices.correction,
            network=ballot.severity,
        )
        for level, ballot in zip(region.levels, ballots, strict=True)
    )
