"""The shipped models on a real radiograph that no model was trained on."""

import numpy as np
import pytest

from tests.support.images import chest, chest_pixels

PIXELS = chest_pixels()
SAME_PICTURE = {
    "MONOCHROME1": lambda: chest(4095 - PIXELS, "MONOCHROME1"),
    "an undeclared negative": lambda: chest(4095 - PIXELS),
    "larger": lambda: chest(chest_pixels(1955, 1841)),
    "smaller": lambda: chest(chest_pixels(391, 368)),
    "black border": lambda: chest(np.pad(PIXELS, ((20, 150), (120, 40)))),
    "white border": lambda: chest(np.pad(PIXELS, 80, constant_values=4095)),
    "useless window": lambda: chest(WindowCenter=40, WindowWidth=400),
    "another tone curve": lambda: chest((255 * (PIXELS / 4095) ** 1.5).astype(np.uint8), bits=8),
    "signed": lambda: chest(PIXELS.astype(np.int16) - 2000, bits=16),
    "RGB": lambda: chest(np.dstack([(PIXELS // 16).astype(np.uint8)] * 3), "RGB", 8),
}


def test_the_sample_is_measured_as_it_looks(usual):
    heart, lungs = (segment.mask for segment in usual.segments)
    assert 0.47 < usual.ctr < 0.55
    assert usual.left_extent.value > usual.right_extent.value
    assert PIXELS[heart].mean() > PIXELS[lungs].mean()
    assert usual.cardiac_diameter.unit == "pixels"


@pytest.mark.parametrize("form", SAME_PICTURE)
def test_the_same_picture_gives_the_same_ctr(form, analyzer, usual):
    found = analyzer.analyze(SAME_PICTURE[form]()).cardiothoracic
    assert found.ctr == pytest.approx(usual.ctr, abs=0.01)


def test_a_wider_heart_gives_a_larger_ctr(analyzer, usual):
    columns = np.arange(PIXELS.shape[1])
    across = columns - np.mean(usual.cardiac_diameter.line, axis=0)[0]
    widened = PIXELS[
        :, np.rint(columns - 0.25 * across * np.exp(-((across / 190) ** 4))).astype(int)
    ]
    assert analyzer.analyze(chest(widened)).cardiothoracic.ctr > usual.ctr + 0.04


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_picture_gets_its_masks_on_its_own_grid(turns, analyzer, usual):
    outcome = analyzer.analyze(chest(np.rot90(PIXELS, turns)))
    assert f"turned by {90 * turns} degrees" in outcome.findings.notes[0]
    for turned, upright in zip(outcome.cardiothoracic.segments, usual.segments, strict=True):
        assert np.mean(turned.mask != np.rot90(upright.mask, turns)) < 0.001


@pytest.mark.parametrize(
    "pixels",
    [
        np.random.default_rng(0).integers(4096, size=(600, 600), dtype=np.uint16),
        np.zeros((600, 600), np.uint16),
        np.tile(np.arange(600, dtype=np.uint16), (600, 1)),
        PIXELS[:, :300],
        PIXELS[:250],
        PIXELS[420:],
    ],
    ids=["noise", "blank", "ramp", "one side", "apices", "abdomen"],
)
def test_what_is_no_whole_chest_gets_no_number_whatever_the_header_says(pixels, analyzer):
    outcome = analyzer.analyze(chest(pixels, PatientAge="050Y"))
    assert outcome.cardiothoracic is None
    assert outcome.status == "declined" or outcome.abstained


def test_a_childs_age_always_declines(analyzer):
    assert "under 18" in analyzer.analyze(chest(PatientAge="017Y")).reason
    assert analyzer.analyze(chest(PatientAge="018Y")).status == "analysed"


def test_the_view_is_unknown_where_header_and_pixels_disagree(analyzer):
    assert analyzer.analyze(chest(ViewPosition=None)).cardiothoracic.view == "PA"
    outcome = analyzer.analyze(chest(ViewPosition="AP"))
    assert outcome.cardiothoracic.view is None
    assert "The header says AP, but the picture looks PA." in outcome.findings.notes


def test_a_spacing_that_cannot_be_an_adults_gives_no_millimetres(analyzer):
    found = analyzer.analyze(chest(PixelSpacing=[0.1, 0.1])).cardiothoracic
    assert found.thoracic_diameter.unit == "pixels"
