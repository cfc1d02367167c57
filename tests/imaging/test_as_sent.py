"""Radiographs as modalities, anonymisers and CD burners really leave them."""

import shutil
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import Dataset, dcmread

import dicom_node
from dicom_node.config import Output
from dicom_node.sop_classes import FOR_PRESENTATION, RADIOGRAPHS
from tests.support.images import chest, chest_pixels, for_processing, saved
from tests.support.programs import dciodvfy_errors, program, run

pytestmark = pytest.mark.filterwarnings("ignore")

PIXELS = chest_pixels()


def table(values):
    lut = Dataset()
    lut.add_new("LUTDescriptor", "US", [len(values), 0, 16])
    lut.add_new("LUTData", "OW", np.asarray(values, "<u2").tobytes())
    return [lut]


def shuttered(**shutter):
    """Round the chest lies the noise of an unexposed detector."""
    pixels = np.random.default_rng(0).integers(3000, 4096, (1052, 1014), np.uint16)
    pixels[200:-200, 200:-200] = PIXELS
    return chest(pixels, **shutter)


FORMS = {
    "DX, inverse": lambda: chest(
        4095 - PIXELS, "MONOCHROME1", SOPClassUID=FOR_PRESENTATION, PresentationLUTShape="INVERSE"
    ),
    "a VOI LUT that reverses": lambda: chest(
        4095 - PIXELS, VOILUTSequence=table(np.linspace(65535, 0, 4096))
    ),
    "a modality LUT": lambda: chest(ModalityLUTSequence=table(np.linspace(0, 255, 4096) ** 2)),
    "a negative slope": lambda: chest(4095 - PIXELS, RescaleSlope=-1, RescaleIntercept=4095),
    "several windows": lambda: chest(WindowCenter=[100, 2000], WindowWidth=[0, 4000]),
    "tall pixels": lambda: chest(chest_pixels(400, 614), PixelAspectRatio=[163, 100]),
    "For Processing": for_processing,
    "a rectangular shutter": lambda: shuttered(
        ShutterShape="RECTANGULAR",
        ShutterLeftVerticalEdge=203,
        ShutterRightVerticalEdge=812,
        ShutterUpperHorizontalEdge=203,
        ShutterLowerHorizontalEdge=850,
    ),
    "a polygonal and a circular shutter": lambda: shuttered(
        ShutterShape=["POLYGONAL", "CIRCULAR"],
        VerticesOfThePolygonalShutter=[203, 203, 203, 812, 850, 812, 850, 203],
        CenterOfCircularShutter=[526, 507],
        RadiusOfCircularShutter=440,
    ),
    "a shutter without edges": lambda: chest(ShutterShape="RECTANGULAR"),
    "UUIDs for UIDs": lambda: chest(StudyInstanceUID="0a2f6cf6-1f45-44c8", SOPInstanceUID=""),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_ctr_is_the_same(form, analyzer, usual, tmp_path):
    outcome = analyzer.analyze(FORMS[form](), tmp_path, outputs=get_args(Output))
    assert outcome.cardiothoracic.ctr == pytest.approx(usual.ctr, abs=0.01)
    assert "The image displays as a negative." not in outcome.findings.notes
    assert [error for path in outcome.outputs for error in dciodvfy_errors(path)] == []


def test_a_for_processing_image_gives_way_to_its_own_twin_alone(analyzer):
    raw = for_processing(IrradiationEventUID="1.2.3")
    study = {"StudyInstanceUID": raw.StudyInstanceUID, "SOPClassUID": FOR_PRESENTATION}
    for event, status in (("1.2.3", "declined"), ("1.2.4", "analysed")):
        *_, outcome = analyzer.analyze_each([raw, chest(IrradiationEventUID=event, **study)])
        assert outcome.status == status


@pytest.mark.parametrize("name", ["8.png", "16.png", "rgba.png", "turned.jpg"])
def test_a_picture_gets_findings_and_an_overlay_only(name, analyzer, usual, tmp_path):
    image, exif = (
        Image.fromarray(16 * PIXELS if "16" in name else np.uint8(PIXELS // 16)),
        Image.Exif(),
    )
    if "turned" in name:
        image, exif[0x0112] = image.rotate(90, expand=True), 6
    (image.convert("RGBA") if "rgba" in name else image).save(name, exif=exif, quality=95)
    outcome = analyzer.analyze(name, tmp_path / "out")
    assert outcome.cardiothoracic.ctr == pytest.approx(usual.ctr, abs=0.005)
    assert {path.suffix for path in outcome.outputs} == {".png"}
    assert cv2.imread(str(outcome.outputs[0])).shape[0] > 900
    Path(name).write_bytes(Path(name).read_bytes()[:20_000])
    assert "truncated" in analyzer.analyze(name).reason


def test_a_cd_gives_its_images_and_not_its_viewer(tmp_path):
    disc = tmp_path / "cd"
    for name in ("IM1", "IM2"):
        saved(chest(), disc / "DICOM" / name)
    assert run(program("dcmmkdir"), "+r", "+I", "DICOM", cwd=disc).returncode == 0
    shutil.move(disc / "DICOM", disc / "dicom")  # as Linux mounts it
    for name in ("autorun.inf", "viewer.exe"):
        (disc / name).write_text("not an image")
    for path in (disc, disc / "DICOMDIR"):
        assert [outcome.status for outcome in dicom_node.analyze(path)] == ["analysed"] * 2
    (disc / "dicom" / "IM2").unlink()
    assert [outcome.status for outcome in dicom_node.analyze(disc)] == ["analysed", "failed"]


TEXT = st.text(
    st.characters(categories=("L", "N", "P", "Zs"), exclude_characters="\\=^"), max_size=4
)
ODD = st.sampled_from([None, "", "0", "-1", "1\\1", "0.2\\0.1", "1e9", "99999999"])
HEADERS = st.fixed_dictionaries(
    {"SOPClassUID": st.sampled_from(RADIOGRAPHS), "SpecificCharacterSet": st.just("ISO_IR 192")},
    optional={
        **dict.fromkeys(("PatientName", "PatientID", "AccessionNumber", "StudyDescription"), TEXT),
        **dict.fromkeys(("PixelSpacing", "ImagerPixelSpacing", "WindowWidth", "RescaleSlope"), ODD),
        **dict.fromkeys(("PatientAge", "StudyDate", "StudyTime", "PatientBirthDate"), ODD),
        **dict.fromkeys(("PatientSex", "ViewPosition", "PatientOrientation", "Modality"), ODD),
        "PresentationLUTShape": st.sampled_from(["IDENTITY", "INVERSE"]),
        "ShutterShape": st.sampled_from(["CIRCULAR", "POLYGONAL", "BITMAP"]),
    },
)


@given(
    header=HEADERS,
    bits=st.integers(8, 16),
    signed=st.booleans(),
    photometric=st.sampled_from(["MONOCHROME1", "MONOCHROME2"]),
    shape=st.sampled_from([(301, 283), (300, 284), (1, 1), (140, 900)]),
)
def test_any_header_and_pixel_format_gives_a_valid_result_or_a_reason(
    analyzer, tmp_path_factory, header, bits, signed, photometric, shape
):
    pixels = chest_pixels(*shape) / 4095 * (2**bits - 1) - signed * 2 ** (bits - 1)
    pixels = pixels.astype(f"{'i' if signed else 'u'}{1 + (bits > 8)}")
    folder = tmp_path_factory.mktemp("generated")
    source = saved(chest(pixels, photometric, bits, **header), folder / "source")
    outcome = analyzer.analyze(source, folder, outputs=get_args(Output))
    assert bool(outcome.outputs) != bool(outcome.reason)
    assert "internal error" not in (outcome.reason or "")
    for path in outcome.outputs:
        assert dciodvfy_errors(path) == []
        assert dcmread(path).PatientName == (dcmread(source).get("PatientName") or "")
