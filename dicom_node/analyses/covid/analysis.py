"""From an upright chest's anatomy to the COVID-19 finding, and its wording."""

from functools import partial

from dicom_node.analyses.anatomy.segmentation import Anatomy
from dicom_node.analyses.covid.classifier import CLASSES, Classifier, decide, subtype_name
from dicom_node.analyses.covid.heads import Array
from dicom_node.analyses.covid.lungs import Lungs
from dicom_node.analyses.covid.region import lungs_only
from dicom_node.analyses.covid.subtype_map import map_png
from dicom_node.analyses.interface import Chest, RadiographAnalysis, Setup
from dicom_node.findings import (
    PRIVATE_SCHEME,
    UNDETERMINED,
    Abstained,
    Abstention,
    Concept,
    Covid,
    Finding,
    Quantity,
)

NAME = "covid"

CLASS = Concept("COVID_CLASS", PRIVATE_SCHEME, "COVID-19 class")
SUBTYPE = Concept("COVID_SUBTYPE", PRIVATE_SCHEME, "COVID-19 class subtype")
_ANSWERS = {
    "normal": Concept("NO_PNEUMONIA", PRIVATE_SCHEME, "No pneumonia pattern"),
    "pneumonia": Concept("OTHER_PNEUMONIA", PRIVATE_SCHEME, "Suspected pneumonia, not COVID-19"),
    "covid": Concept("840544004", "SCT", "Suspected COVID-19"),
    None: UNDETERMINED,
}
_WORDS = {
    "normal": "no pneumonia pattern; infection not excluded; nothing else assessed",
    "pneumonia": "suspected pneumonia, without a clear COVID-19 pattern",
    "covid": "suspected COVID-19 pneumonia; a pattern, not a diagnosis",
    None: "indeterminate for pneumonia and COVID-19",
}
_NAMES = {"normal": "normal", "pneumonia": "other pneumonia", "covid": "COVID-19"}
_RANKS = (
    "the most typical pictures of its class",
    "the moderately typical pictures of its class",
    "the least typical pictures of its class, which are most often confused with the others",
)


def load(setup: Setup) -> RadiographAnalysis:
    classifier = Classifier(setup.models[NAME], setup.bundles[NAME].tables())
    return RadiographAnalysis(lambda chest: analyse(chest, classifier), ("heart-lungs", NAME))


def analyse(chest: Chest, classifier: Classifier) -> Finding:
    try:
        chest.view.check_whole()
        lungs = Lungs.of(chest.anatomy)
        if problem := lungs.problem(classifier.manifest.thresholds):
            raise Abstained(problem)
    except Abstained as reason:
        return Abstention(
            analysis=NAME,
            statement=f"Pneumonia and COVID-19 not assessed, because {reason}.",
            verdicts={CLASS: UNDETERMINED},
            reason=str(reason),
        )
    return _classified(chest.anatomy, lungs, classifier)


def _classified(anatomy: Anatomy, lungs: Lungs, classifier: Classifier) -> Covid:
    thresholds = classifier.manifest.thresholds
    region = lungs_only(anatomy.picture.pixels, lungs.hulls, classifier.manifest.size)
    evidence = classifier.weigh(region)
    pattern, probabilities = decide(evidence.fused, thresholds), _by_class(evidence.fused)
    percent = ", ".join(f"{_NAMES[name]} {share:.0%}" for name, share in probabilities.items())
    notes = [f"Probabilities, if the three classes were equally common: {percent}."]
    verdicts, subtype = {CLASS: _ANSWERS[pattern]}, None
    if pattern:
        number = CLASSES.index(pattern)
        rank = int(classifier.mixtures.densities(evidence.position)[number].argmax())
        subtype = subtype_name(number, rank)
        verdicts[SUBTYPE] = Concept(subtype, PRIVATE_SCHEME, f"Subtype {subtype}")
        notes.append(f"Subtype {subtype}: among {_RANKS[rank]}. A subtype is not a severity.")

    left, top, right, bottom = anatomy.picture.source_box(lungs.box)
    box = (left, top), (right, top), (right, bottom), (left, bottom), (left, top)
    x, y = evidence.position.tolist()
    return Covid(
        analysis=NAME,
        statement=f"Lungs: {_WORDS[pattern]}.",
        verdicts=verdicts,
        quantities=tuple(
            Quantity(_probability_of(name), round(100 * share), "%", (box,))
            for name, share in probabilities.items()
        ),
        parameters=(f"COVID-19 is suspected from a probability of {thresholds['covid']:.0%}",),
        notes=tuple(notes),
        pictures={"subtypes": partial(map_png, classifier.mixtures, evidence.position)},
        pattern=pattern or "indeterminate",
        subtype=subtype,
        probabilities=probabilities,
        branches={"image": _by_class(evidence.image), "radiomics": _by_class(evidence.radiomics)},
        map_position=(x, y),
    )


def _probability_of(name: str) -> Concept:
    return Concept(f"P_{name.upper()}", PRIVATE_SCHEME, f"Probability of {_NAMES[name]}")


def _by_class(probabilities: Array) -> dict[str, float]:
    return dict(zip(CLASSES, probabilities.round(4).tolist(), strict=True))
