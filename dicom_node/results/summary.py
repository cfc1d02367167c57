"""The overlay as a Secondary Capture, for the many viewers that show neither SEG nor SR."""

from pydicom.uid import SecondaryCaptureImageStorage

from dicom_node.findings import Findings, Result
from dicom_node.imaging.drawing import Canvas
from dicom_node.results.encoding import add, item
from dicom_node.results.identity import finished, new_series
from dicom_node.results.source import Source


def build_summary(source: Source, findings: Findings, canvas: Canvas) -> Result:
    image = new_series(
        source.identity, findings, SecondaryCaptureImageStorage, "OT", 9002, "summary"
    )
    images = sorted({answer.image for answer in findings.answers})
    add(
        image,
        ImageType=["DERIVED", "SECONDARY"],
        ConversionType="WSD",
        BodyPartExamined="CHEST",
        PatientOrientation=source.patient_orientation,
        ImageComments=f"UNVERIFIED. {findings.statement}",
        SourceImageSequence=[item(**source.reference(each)) for each in images],
        LossyImageCompression="01" if source.lossy else "00",
    )
    image.set_pixel_data(canvas, "RGB", 8, generate_instance_uid=False)
    return finished(image)
