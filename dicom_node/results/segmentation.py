"""All of an image's segments as one SEG on the source's pixel grid."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code

from dicom_node import __version__
from dicom_node.findings import DISCLAIMER, Findings, Segment
from dicom_node.results.identity import PRODUCT, coded, model_versions, new_series

_ANATOMICAL_STRUCTURE = Code("91723000", "SCT", "Anatomical Structure")
_ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")


def build_segmentation(source: Dataset, findings: Findings) -> Dataset:
    segments = findings.segments
    # Cornerstone reads a one-bit frame as empty if it starts inside a byte.
    whole_bytes = source.Rows * source.Columns % 8 == 0
    planes = np.stack([segment.mask for segment in segments]).view(np.uint8)
    seg = hd.seg.Segmentation(
        source_images=[source],
        pixel_array=np.moveaxis(planes, 0, -1)[None],
        segmentation_type="BINARY" if whole_bytes else "FRACTIONAL",
        segment_descriptions=[
            _description(number, segment, findings) for number, segment in enumerate(segments, 1)
        ],
        omit_empty_frames=False,
        content_label="UNVERIFIED",
        content_description=f"UNVERIFIED; {DISCLAIMER}",
        **new_series(9000, "segmentation", findings),
    )
    seg.PatientOrientation = source.PatientOrientation
    # Cornerstone needs an orientation, and highdicom takes none without a frame of reference.
    orientation = Dataset()
    orientation.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    seg.SharedFunctionalGroupsSequence[0].PlaneOrientationSequence = [orientation]
    return seg


def _description(number: int, segment: Segment, findings: Findings) -> hd.seg.SegmentDescription:
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=segment.organ.meaning,
        segmented_property_category=_ANATOMICAL_STRUCTURE,
        segmented_property_type=coded(segment.organ),
        algorithm_type="AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            PRODUCT,
            _ARTIFICIAL_INTELLIGENCE,
            __version__,
            parameters={"models": "; ".join(model_versions(findings))},
        ),
        display_color=hd.color.CIELabColor.from_rgb(*segment.colour),
    )
