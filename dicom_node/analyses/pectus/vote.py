"""The network's opinion: a class for each slice, and their majority."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from dicom_node.analyses.pectus.indices import SEVERITIES
from dicom_node.analyses.prediction import predict
from dicom_node.findings import Severity
from dicom_node.imaging.picture import Picture, Pixels
from dicom_node.inference.model import Model


@dataclass(frozen=True, eq=False)
class Ballot:
    severity: Severity
    attention: Pixels  # Grad-CAM for that class, coarse

    @classmethod
    def of(cls, model: Model, picture: Picture) -> Self:
        outputs = predict(model, picture)
        best = int(outputs["classes"].argmax())
        return cls(SEVERITIES[best], outputs["maps"][best].clip(0))


def majority(severities: Sequence[Severity]) -> Severity:
    """A tie goes to the more severe."""
    counts = Counter(severities)
    return max(reversed(SEVERITIES), key=lambda severity: counts[severity])
