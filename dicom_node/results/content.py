"""The content items of a structured report."""

from collections.abc import Sequence
from functools import cache

from dicom_node.findings import Concept, Point
from dicom_node.results.encoding import Attributes, Value, coded, item

CONTAINS, MODIFIER, CONTEXT = "CONTAINS", "HAS CONCEPT MOD", "HAS OBS CONTEXT"
_SOURCE_OF_MEASUREMENT = Concept("121112", "DCM", "Source of Measurement")
_SOURCE = Concept("260753009", "SCT", "Source")


def _content(relationship: str, kind: str, name: Concept, **value: Value) -> bytes:
    return item(
        RelationshipType=relationship, ValueType=kind, ConceptNameCodeSequence=coded(name), **value
    )


def text(name: Concept, value: str, relationship: str = CONTAINS) -> bytes:
    return _content(relationship, "TEXT", name, TextValue=value)


def uid(name: Concept, value: str) -> bytes:
    return _content(CONTEXT, "UIDREF", name, UID=value)


@cache
def code(name: Concept, value: Concept, relationship: str = CONTAINS) -> bytes:
    return _content(relationship, "CODE", name, ConceptCodeSequence=coded(value))


def container(name: Concept, content: Sequence[bytes], template: str | None = None) -> bytes:
    return _content(CONTAINS, "CONTAINER", name, **holding(content, template))


def holding(content: Sequence[bytes], template: str | None) -> Attributes:
    templates = template and [item(MappingResource="DCMR", TemplateIdentifier=template)]
    return {
        "ContinuityOfContent": "SEPARATE",
        "ContentTemplateSequence": templates,
        "ContentSequence": content,
    }


def number(
    name: Concept, value: float, unit: Concept, shapes: Sequence[Sequence[Point]], image: Attributes
) -> bytes:
    selected = _content("SELECTED FROM", "IMAGE", _SOURCE, ReferencedSOPSequence=[item(**image)])
    coordinates = [
        _content(
            "INFERRED FROM",
            "SCOORD",
            _SOURCE_OF_MEASUREMENT,
            GraphicType="POLYLINE",
            GraphicData=[axis for point in shape for axis in point],
            ContentSequence=[selected],
        )
        for shape in shapes
    ]
    measured = item(NumericValue=value, MeasurementUnitsCodeSequence=coded(unit))
    return _content(
        CONTAINS, "NUM", name, MeasuredValueSequence=[measured], ContentSequence=coordinates
    )
