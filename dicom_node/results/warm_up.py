"""highdicom loads its tables of the standard on first use, which no patient should wait for."""

import numpy as np
from pydicom import Dataset
from pydicom.uid import SecondaryCaptureImageStorage

from dicom_node.findings import UNDETERMINED, Finding, Findings, Segment
from dicom_node.results.report import build_report
from dicom_node.results.segmentation import build_segmentation
from dicom_node.results.source import repaired_header


def warm_up() -> None:
    """Build one throwaway object of each kind."""
    image = Dataset()
    image.SOPClassUID = SecondaryCaptureImageStorage
    image.StudyInstanceUID = image.SeriesInstanceUID = image.SOPInstanceUID = "2.25.1"
    image.Rows = image.Columns = 8
    answer = Finding(
        analysis="warm-up",
        statement="Warm-up.",
        verdicts={UNDETERMINED: UNDETERMINED},
        segments=(Segment(UNDETERMINED, (0, 0, 0), np.ones((8, 8), np.bool_)),),
    )
    for build in (build_segmentation, build_report):
        build(repaired_header(image), Findings((answer,), {"warm-up": "0"}))
