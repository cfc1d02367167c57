import random
from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from pydicom import dcmread

from dicom_node.analyses.pectus.indices import judge
from dicom_node.analyses.pectus.vote import majority
from dicom_node.config import Output
from dicom_node.imaging.picture import Box
from tests.support.ct import FUNNEL, beside, changed, ct, enhanced, hounsfield
from tests.support.images import saved
from tests.support.programs import dciodvfy_errors, program, run
from tests.support.reports import by_modality, impression, items, masks_in, number

pytestmark = pytest.mark.filterwarnings("ignore")


def only(analyzer, sources, out=None, **options):
    (outcome,) = analyzer.analyze_each(sources, out, **options)
    return outcome


@pytest.fixture(scope="module")
def usual(analyzer):
    return only(analyzer, ct()).pectus


@pytest.mark.parametrize(
    ("phantom", "verdict"),
    [
        (FUNNEL, "severe"),
        (replace(FUNNEL, turn=-22), "severe"),
        (replace(FUNNEL, funnel=30, side=0), "mild"),
        (replace(FUNNEL, funnel=0), "normal"),
        (replace(FUNNEL, half_width=80, half_depth=52, funnel=36, funnel_width=24), "severe"),
    ],
)
def test_a_phantoms_indices_are_found(phantom, verdict, analyzer):
    found, (haller, correction) = only(analyzer, ct(phantom)).pectus, phantom.indices
    assert found.haller_index == pytest.approx(haller, rel=0.03)
    assert found.correction_index == pytest.approx(correction, abs=0.02)
    assert found.verdict == verdict
    assert sum(found.slice_proportions.values()) == pytest.approx(1, abs=0.001)


def shuffled():
    datasets = ct()
    for place, each in enumerate(random.Random(0).sample(datasets, len(datasets))):
        each.InstanceNumber = place
    return sorted(datasets, key=lambda each: each.InstanceNumber)


def lying(turn, orientation, corner):
    datasets = ct(pixels=turn(hounsfield()), ImageOrientationPatient=orientation)
    for each in datasets:
        each.ImagePositionPatient = np.multiply(each.ImagePositionPatient, corner).tolist()
    return datasets


def tilted():
    """Each slice is as long as it has to be to span the same chest, at 20 degrees."""
    cos, sin = round(np.cos(np.radians(20)), 6), round(np.sin(np.radians(20)), 6)
    spacing = [round(FUNNEL.pixel_mm / cos, 6), round(FUNNEL.pixel_mm, 6)]
    return ct(ImageOrientationPatient=[1, 0, 0, 0, cos, sin], PixelSpacing=spacing)


def uneven():
    datasets = ct()
    datasets = datasets[:12:2] + datasets[12:]
    for place, each in enumerate(datasets, 1):
        each.InstanceNumber = 5 * place
    return datasets


def rescaled_and_padded():
    datasets = ct(RescaleSlope=0.5, RescaleIntercept=0, PixelPaddingValue=32767)
    for each, image in zip(datasets, hounsfield(), strict=True):
        stored = (2 * image).astype(np.int16)
        stored[:12], stored[:, :6] = 32767, 32767
        each.set_pixel_data(stored, "MONOCHROME2", 16)
    return datasets


def with_repeats():
    datasets = ct()
    return datasets + beside(datasets[17:21], SeriesInstanceUID=datasets[0].SeriesInstanceUID)


def numbered_by_rotation():
    datasets = ct()
    for place, each in enumerate(datasets):
        each.AcquisitionNumber, each.AcquisitionTime = place // 4, f"1200{place:02}"
    return datasets


FORMS = {
    "shuffled": shuffled,
    "feet first": lambda: lying(lambda hu: hu[..., ::-1], [-1, 0, 0, 0, 1, 0], (-1, 1, 1)),
    "prone": lambda: lying(lambda hu: hu[:, ::-1, ::-1], [-1, 0, 0, 0, -1, 0], (-1, -1, 1)),
    "prone, but said to be supine": lambda: ct(pixels=hounsfield()[:, ::-1, ::-1]),
    "gantry tilt": tilted,
    "uneven spacing": uneven,
    "rescaled and padded": rescaled_and_padded,
    "repeated positions": with_repeats,
    "a number for each rotation": numbered_by_rotation,
    "enhanced": lambda: enhanced(ct()),
    "enhanced, with no preamble": lambda: enhanced(ct(), preamble=None),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_chest_gives_the_same_indices_and_valid_results(form, analyzer, usual, tmp_path):
    files = [saved(each, tmp_path / "in" / str(n)) for n, each in enumerate(FORMS[form]())]
    outcome = only(analyzer, files, tmp_path / "out", outputs=get_args(Output))
    assert outcome.files == tuple(sorted(files))
    assert outcome.pectus.haller_index == pytest.approx(usual.haller_index, rel=0.015)
    assert outcome.pectus.correction_index == pytest.approx(usual.correction_index, abs=0.01)
    assert [dciodvfy_errors(path) for path in outcome.outputs] == [[]] * 4


def test_results_lie_on_the_source_slices(analyzer, tmp_path):
    datasets = ct()
    outcome = only(analyzer, datasets[::-1], tmp_path, overlay=True)
    found, paths = outcome.pectus, {path.name[13:]: path for path in outcome.outputs}
    assert set(paths) == {"seg.dcm", "sr.dcm", "overlay.png", "profile.png", "grad-cam.png"}
    images = found.segments[0].images
    masks = masks_in(paths["seg.dcm"], *(datasets[image] for image in images))
    assert np.array_equal(masks, np.stack([segment.mask for segment in found.segments], axis=1))
    cavity, vertebra, sternum = masks[images.index(found.image)]
    assert np.median(hounsfield()[found.image][vertebra]) == pytest.approx(400, abs=20)
    assert Box.around(sternum).bottom < Box.around(vertebra).top
    assert Box.around(cavity).width * FUNNEL.pixel_mm == pytest.approx(260, rel=0.03)

    report, key = dcmread(paths["sr.dcm"]), datasets[found.image]
    assert run(program("dsrdump"), paths["sr.dcm"]).returncode == 0
    assert impression(report).startswith(f"Haller index {found.haller_index:.2f}, correction index")
    assert f"(series 2, image {key.InstanceNumber}): severe pectus excavatum" in impression(report)
    width, a, b = map(number, items(report, "Length"))
    assert width / a == pytest.approx(found.haller_index, abs=0.01)
    assert 1 - a / b == pytest.approx(found.correction_index, abs=0.005)
    referenced = {
        x.ReferencedSOPSequence[0].ReferencedSOPInstanceUID for x in items(report, "Source")
    }
    assert referenced == {key.SOPInstanceUID}
    assert any("no real pectus" in item.TextValue for item in items(report, "Comment"))


def test_reconstructions_give_one_result_and_acquisitions_one_each(analyzer):
    inspiration = ct(AcquisitionNumber=1, AcquisitionTime="120000")
    thicker = beside(inspiration, SliceThickness=10, SeriesNumber=3)
    flat = ct(replace(FUNNEL, funnel=0))
    later = beside(inspiration, flat, AcquisitionNumber=1, AcquisitionTime="120030")
    same_series = {"SeriesInstanceUID": inspiration[0].SeriesInstanceUID}
    expiration = beside(inspiration, flat, AcquisitionNumber=2, **same_series)
    outcomes = list(analyzer.analyze_each(expiration + thicker + later + inspiration))
    assert sorted(x.pectus.verdict for x in outcomes if x.pectus) == ["normal", "normal", "severe"]
    (repeat,) = (outcome.reason for outcome in outcomes if not outcome.pectus)
    assert repeat.startswith("another reconstruction of the acquisition in series 2")


def test_two_patients_slices_are_never_put_together(analyzer):
    datasets = ct()
    changed(datasets[::2], PatientID="SOMEBODY-ELSE")
    assert len(list(analyzer.analyze_each(datasets))) == 2


@pytest.mark.parametrize(
    ("series", "reason"),
    [
        (lambda: ct(ImageType=["ORIGINAL", "PRIMARY", "LOCALIZER"]), "a CT localizer"),
        (lambda: ct(ImageOrientationPatient=[1, 0, 0, 0, 0, -1]), "a CT reformat"),
        (lambda: ct(ImageType=["DERIVED", "SECONDARY", "MIP"]), "a CT reformat"),
        (lambda: ct(PixelSpacing=""), "without a usable PixelSpacing"),
        (lambda: ct()[:1], "does not cover the lower sternum"),
        (lambda: ct()[:15], "does not cover the lower sternum"),
        (lambda: ct()[::3], "more than 15 mm apart"),
        (lambda: ct(pixels=np.where(hounsfield() > -900, 40, -1000)), "no lungs"),
    ],
)
def test_what_cannot_show_a_funnel_is_declined(series, reason, analyzer):
    outcome = only(analyzer, series())
    assert outcome.status == "declined"
    assert reason in outcome.reason


def with_bar():
    pixels = hounsfield().copy()
    pixels[19:21, 66:69, 60:130] = 3000
    return ct(pixels=pixels)


@pytest.mark.parametrize(
    ("series", "reason"),
    [
        (lambda: [x for x in ct() if x.InstanceNumber != 5], "slices are missing"),
        (lambda: [x for x in ct() if x.InstanceNumber not in (20, 22, 23)], "slices are missing"),
        (with_bar, "a repair bar"),
    ],
)
def test_an_abstention_has_a_report_and_no_number(series, reason, analyzer, tmp_path):
    outcome = only(analyzer, series(), tmp_path)
    assert outcome.pectus is outcome.as_json()["pectus"] is None
    assert reason in outcome.abstained["pectus"]
    assert reason in impression(by_modality(outcome.outputs)["SR"])
    assert [dciodvfy_errors(path) for path in outcome.outputs] == [[]]


@pytest.mark.parametrize(
    ("haller", "correction", "verdict", "words"),
    [
        (2.5, 0.094, "normal", "no significant sternal depression"),
        (3.9, 0.05, "normal", "flat chest"),
        (3.24, 0.096, "mild", "sternal depression below the thresholds for severe"),
        (3.25, 0.10, "severe", "with a Haller index of 3.25 or more"),
        (2.9, 0.274, "mild", "10% or more"),
        (2.9, 0.28, "severe", "correction index 28% or more"),
    ],
)
def test_the_verdict_rule(haller, correction, verdict, words):
    assert judge(haller, correction)[0] == verdict
    assert words in judge(haller, correction)[1]


def test_a_tied_vote_goes_to_the_more_severe():
    assert majority(["normal", "normal", "severe"]) == "normal"
    assert majority(["normal", "mild"]) == "mild"
