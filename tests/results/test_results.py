"""What validators check, and what viewers need although no validator checks it."""

from typing import get_args

import cv2
import highdicom as hd
import numpy as np
import pytest
from pydicom import Dataset, dcmread

from dicom_node.config import Output
from tests.support.images import chest, chest_pixels, saved
from tests.support.programs import dciodvfy_errors, program, run
from tests.support.reports import by_modality, impression, items, masks_in, number

pytestmark = pytest.mark.filterwarnings("ignore")

EVERYTHING = get_args(Output)
SPARSE = dict.fromkeys(
    [
        "PatientID",
        "PatientName",
        "PatientBirthDate",
        "PatientSex",
        "AccessionNumber",
        "StudyID",
        "StudyDate",
        "StudyTime",
        "PatientOrientation",
        "ReferringPhysicianName",
        "ViewPosition",
    ]
)
SOURCES = {
    "plain": chest,
    "frames that end inside a byte": lambda: chest(chest_pixels(651, 613)),
    "sparse header": lambda: chest(**SPARSE),
    "malformed header": lambda: chest(
        PatientSex="U", PatientBirthDate="1940-03-05", StudyTime="18:50:59", PatientAge="62"
    ),
    "spacing": lambda: chest(PixelSpacing=[0.5, 0.5]),
    "spacing of zero": lambda: chest(PixelSpacing=[0, 0]),
    "turned": lambda: chest(np.rot90(chest_pixels())),
    "abstention": lambda: chest(chest_pixels()[:, 130:]),
}


@pytest.mark.parametrize("name", SOURCES)
def test_results_are_valid_and_hold_the_computed_masks(name, analyzer, tmp_path):
    source = SOURCES[name]()
    outcome = analyzer.analyze(source, tmp_path, outputs=EVERYTHING)
    assert outcome.outputs
    for path in outcome.outputs:
        assert dciodvfy_errors(path) == []
        if dcmread(path).Modality == "SEG":
            computed = [segment.mask for segment in outcome.findings.segments]
            assert np.array_equal(masks_in(path, source)[0], computed)
        elif dcmread(path).Modality == "SR":
            assert run(program("dsrdump"), path).returncode == 0


def test_real_files_give_valid_results(analyzer, data, tmp_path):
    for file in (data / "dicom" / "analyse").iterdir():
        analyzer.analyze(file, tmp_path, outputs=EVERYTHING)
    results = list(tmp_path.glob("*.dcm"))
    assert len(results) >= 44
    reports = [path for path in results if path.name.endswith(".sr.dcm")]
    assert run(program("dsrdump"), *reports, errors="replace").returncode == 0
    assert [error for path in results for error in dciodvfy_errors(path)] == []


def test_every_result_says_whose_it_is_and_what_it_is(analyzer, tmp_path):
    issuer = Dataset()
    issuer.LocalNamespaceEntityID = "放射線科"
    source = chest(
        SpecificCharacterSet=["", "ISO 2022 IR 87"],
        PatientName="Yamada^Tarou=山田^太郎",
        IssuerOfPatientID="HOSPITAL",
        IssuerOfAccessionNumberSequence=[issuer],
        AccessionNumber="A-17",
    )
    outcome = analyzer.analyze(
        saved(source, tmp_path / "a.dcm"), tmp_path / "out", outputs=EVERYTHING
    )
    results = by_modality(outcome.outputs)
    for result in results.values():
        for keyword in (
            "PatientName",
            "PatientID",
            "IssuerOfPatientID",
            "PatientBirthDate",
            "AccessionNumber",
            "StudyInstanceUID",
        ):
            assert result[keyword].value == source[keyword].value
        assert result.IssuerOfAccessionNumberSequence[0].LocalNamespaceEntityID == "放射線科"
        assert result.SeriesNumber >= 9000
        assert result.SeriesDescription.startswith("AI ")
        assert "research use, not for diagnosis" in result.SeriesDescription
        assert f"heart-lungs {outcome.findings.models['heart-lungs']}" in result.SoftwareVersions
        assert analyzer.analyze(result).reason == "one of the node's own results"
    assert results["SR"].VerificationFlag == results["SEG"].ContentLabel == "UNVERIFIED"


def test_the_report_holds_the_lines_the_ratio_and_the_flag(analyzer, tmp_path):
    outcome = analyzer.analyze(chest(ImagerPixelSpacing=[0.6, 0.6]), tmp_path)
    report, found = by_modality(outcome.outputs)["SR"], outcome.cardiothoracic
    assert impression(report).startswith(found.statement)
    (ratio,) = items(report, "Cardiothoracic ratio")
    assert number(ratio) == round(found.ctr, 2)
    (flag,) = items(report, "Cardiomegaly")
    assert flag.ConceptCodeSequence[0].CodeMeaning == (
        "Present" if found.cardiomegaly else "Absent"
    )
    lengths = list(items(report, "Length"))
    cardiac, thoracic, right, left = map(number, lengths)
    assert cardiac / thoracic == pytest.approx(found.ctr, abs=0.001)
    assert right + left == pytest.approx(cardiac, abs=0.11)
    for length in lengths:
        x0, y0, x1, y1 = length.ContentSequence[0].GraphicData
        assert number(length) == pytest.approx(0.6 * np.hypot(x1 - x0, y1 - y0), abs=0.06)
    assert any("at the detector" in item.TextValue for item in items(report, "Comment"))


def test_viewers_can_load_every_group_and_frame(analyzer, tmp_path):
    results = by_modality(analyzer.analyze(chest(chest_pixels(651, 613)), tmp_path).outputs)
    groups = list(items(results["SR"], "Measurement Group"))
    for group in groups:
        measurement = next(item for item in items(group) if item.ValueType == "NUM")
        assert measurement.ContentSequence[0].ValueType == "SCOORD"
    tracking = {item.UID for item in items(results["SR"], "Tracking Unique Identifier")}
    assert len(tracking) == len(groups) == 6
    assert results["SEG"].BitsAllocated == 8
    assert results["SEG"].SharedFunctionalGroupsSequence[0].PlaneOrientationSequence


def test_an_abstention_is_reported_with_its_reason(analyzer, tmp_path):
    report = by_modality(analyzer.analyze(SOURCES["abstention"](), tmp_path).outputs)["SR"]
    assert impression(report).startswith("CTR not measured, because the chest is cut off")
    assert not list(items(report, "Cardiothoracic ratio"))


def test_dcmtk_draws_the_presentation_state_as_the_image_displays(analyzer, tmp_path):
    source = chest(4095 - chest_pixels(), "MONOCHROME1", WindowCenter=2048, WindowWidth=4096)
    image = saved(source, tmp_path / "a.dcm")
    outcome = analyzer.analyze(image, tmp_path, outputs=["presentation-state"])
    assert run(program("dcmp2pgm"), "-p", *outcome.outputs, image, "a.pgm").returncode == 0
    assert abs(cv2.imread("a.pgm", cv2.IMREAD_GRAYSCALE) - chest_pixels() / 16).mean() < 2
    lines = dcmread(*outcome.outputs).GraphicAnnotationSequence[0].GraphicObjectSequence
    expected = [np.ravel(length.line) for length in outcome.cardiothoracic.lengths]
    assert np.allclose([line.GraphicData for line in lines], expected, atol=0.01)


def test_the_summary_image_is_the_overlay(analyzer, tmp_path):
    summary, overlay, _ = analyzer.analyze(
        chest(), tmp_path, outputs=["summary"], overlay=True
    ).outputs
    assert np.array_equal(dcmread(summary).pixel_array, cv2.imread(str(overlay))[..., ::-1])


def test_highdicom_reads_the_measurement_groups(analyzer, tmp_path):
    outcome = analyzer.analyze(chest(), tmp_path, outputs=["sr"])
    groups = hd.sr.srread(*outcome.outputs).content.get_image_measurement_groups()
    assert groups[0].get_measurements()[0].value == outcome.cardiothoracic.cardiac_diameter.value
