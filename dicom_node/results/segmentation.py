"""All of an image's or a volume's segments as one SEG on the source's pixel grid."""

from functools import cache

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.uid import SegmentationStorage

from dicom_node import __version__
from dicom_node.findings import DISCLAIMER, Concept, Findings, Result, Segment
from dicom_node.results.encoding import add, coded, item
from dicom_node.results.identity import PRODUCT, finished, model_versions, new_series, new_uid
from dicom_node.results.source import Source

_ANATOMICAL_STRUCTURE = Concept("91723000", "SCT", "Anatomical Structure")
_ARTIFICIAL_INTELLIGENCE = Concept("123110", "DCM", "Artificial Intelligence")
_SEGMENTATION = Concept("113076", "DCM", "Segmentation")
_SOURCE_IMAGE = Concept("121322", "DCM", "Source image for image processing operation")
_DIMENSIONS = (
    ("ReferencedSegmentNumber", "SegmentIdentificationSequence"),
    ("ImagePositionPatient", "PlanePositionSequence"),
)


def build_segmentation(source: Source, findings: Findings) -> Result:
    seg = new_series(source.identity, findings, SegmentationStorage, "SEG", 9000, "segmentation")
    segments = list(enumerate(findings.segments, 1))
    instances = source.instances(image for _, segment in segments for image in segment.images)
    add(
        seg,
        ImageType=["DERIVED", "PRIMARY"],
        ContentLabel="UNVERIFIED",
        ContentDescription=f"UNVERIFIED; {DISCLAIMER}",
        ContentCreatorName="",
        LossyImageCompression="01" if source.lossy else "00",
        ReferencedSeriesSequence=[
            item(SeriesInstanceUID=source.series_uid, ReferencedInstanceSequence=instances)
        ],
        SourceImageSequence=instances,
        SegmentSequence=[_description(number, segment, findings) for number, segment in segments],
        SegmentsOverlap="UNDEFINED",
        PerFrameFunctionalGroupsSequence=[
            _frame(source, number, place, image)
            for number, segment in segments
            for place, image in enumerate(segment.images, 1)
        ],
    )
    _add_geometry(seg, source)
    _add_pixels(seg, source, findings.segments)
    return finished(seg)


def _description(number: int, segment: Segment, findings: Findings) -> bytes:
    algorithm = item(
        AlgorithmFamilyCodeSequence=coded(_ARTIFICIAL_INTELLIGENCE),
        AlgorithmName=PRODUCT,
        AlgorithmVersion=__version__,
        AlgorithmParameters="models=" + "; ".join(model_versions(findings)),
    )
    return item(
        SegmentNumber=number,
        SegmentLabel=segment.organ.meaning,
        SegmentedPropertyCategoryCodeSequence=coded(_ANATOMICAL_STRUCTURE),
        SegmentedPropertyTypeCodeSequence=coded(segment.organ),
        SegmentAlgorithmType="AUTOMATIC",
        SegmentAlgorithmName=PRODUCT,
        SegmentationAlgorithmIdentificationSequence=[algorithm],
        RecommendedDisplayCIELabValue=_cielab(segment.colour),
    )


@cache
def _cielab(colour: tuple[int, int, int]) -> tuple[int, ...]:
    return hd.color.CIELabColor.from_rgb(*colour).value


def _frame(source: Source, segment: int, place: int, image: int) -> bytes:
    origin = item(
        **source.reference(image),
        SpatialLocationsPreserved="YES",
        PurposeOfReferenceCodeSequence=coded(_SOURCE_IMAGE),
    )
    position = [item(ImagePositionPatient=source.slices[image].position)] if source.slices else None
    return item(
        DerivationImageSequence=[
            item(SourceImageSequence=[origin], DerivationCodeSequence=coded(_SEGMENTATION))
        ],
        FrameContentSequence=[item(DimensionIndexValues=[segment, place] if position else segment)],
        PlanePositionSequence=position,
        SegmentIdentificationSequence=[item(ReferencedSegmentNumber=segment)],
    )


def _add_geometry(seg: Dataset, source: Source) -> None:
    if source.slices:
        first = source.slices[0]
        orientation, spacing, thickness = first.orientation, first.spacing, first.thickness
        frame_of_reference = source.frame_of_reference_uid or new_uid()
        add(seg, FrameOfReferenceUID=frame_of_reference, PositionReferenceIndicator="")
    else:
        # A radiograph has no place in space, but OHIF crashes on a SEG that does not give one.
        orientation, spacing, thickness = (1, 0, 0, 0, 1, 0), source.spacing, None
        add(seg, PatientOrientation=source.patient_orientation)
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=orientation)],
        PixelMeasuresSequence=[item(PixelSpacing=spacing, SliceThickness=thickness or 1)],
    )
    uid = new_uid()
    add(
        seg,
        SharedFunctionalGroupsSequence=[shared],
        DimensionOrganizationSequence=[item(DimensionOrganizationUID=uid)],
        DimensionIndexSequence=[
            item(
                DimensionOrganizationUID=uid,
                DimensionIndexPointer=key,
                FunctionalGroupPointer=group,
            )
            for key, group in _DIMENSIONS[: 2 if source.slices else 1]
        ],
    )


def _add_pixels(seg: Dataset, source: Source, segments: list[Segment]) -> None:
    rows, columns = source.shape
    # Cornerstone reads a one-bit frame as empty if it starts inside a byte.
    if rows * columns % 8:
        bits, planes = 8, [segment.mask.view(np.uint8) * np.uint8(255) for segment in segments]
        add(seg, SegmentationFractionalType="OCCUPANCY", MaximumFractionalValue=255)
    else:
        bits, planes = 1, [np.packbits(segment.mask, bitorder="little") for segment in segments]
    add(
        seg,
        SegmentationType="BINARY" if bits == 1 else "FRACTIONAL",
        NumberOfFrames=sum(len(segment.images) for segment in segments),
        Rows=rows,
        Columns=columns,
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        PresentationLUTShape="IDENTITY",
        BitsAllocated=bits,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelRepresentation=0,
    )
    seg.add_new("PixelData", "OB", b"".join(plane.data for plane in planes))
