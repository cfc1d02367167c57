"""What an analysis is given, and what it is. The built-in ones use nothing else."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

from pydicom import Dataset

from dicom_node.analyses.anatomy.segmentation import Anatomy, segment
from dicom_node.analyses.view.check import View
from dicom_node.config import Config
from dicom_node.findings import Finding
from dicom_node.imaging.ct.volume import Volume
from dicom_node.imaging.radiograph import Radiograph
from dicom_node.inference.bundle import Bundle
from dicom_node.inference.model import Model


@dataclass(frozen=True)
class Setup:
    """An entry point is called with this, once in each process."""

    config: Config
    models: Mapping[str, Model]
    bundles: Mapping[str, Bundle]


@dataclass(frozen=True, eq=False)
class Chest:
    """The frontal chest radiograph of an adult."""

    dataset: Dataset
    radiograph: Radiograph
    view: View
    segmenter: Model

    @cached_property
    def anatomy(self) -> Anatomy:
        """Found once, for all the analyses that ask."""
        return segment(self.segmenter, self.view.picture)


@dataclass(frozen=True, eq=False)
class CtSeries:
    """The axial slices of one acquisition, of any part of the body."""

    volume: Volume
    name: str  # as a report calls it


@dataclass(frozen=True)
class RadiographAnalysis:
    analyse: Callable[[Chest], Finding]
    models: tuple[str, ...] = ()  # those of the node's that it uses


@dataclass(frozen=True)
class CtAnalysis:
    analyse: Callable[[CtSeries], Finding]
    models: tuple[str, ...] = ()
