import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dicom_node.analyses.anatomy.segmentation import Anatomy
from dicom_node.analyses.cardiothoracic.measurement import measure
from dicom_node.analyses.cardiothoracic.plausibility import check_plausible
from dicom_node.analyses.cardiothoracic.verdict import judge
from dicom_node.config import Thresholds
from dicom_node.findings import Abstained
from dicom_node.imaging.picture import Picture

Y, X = np.mgrid[:256, :256].astype(np.float32) + 0.5


def ellipse(x, y, half_width, half_height, lean=0.0):
    distance = np.hypot((X - x - lean * (Y - 128)) / half_width, (Y - y) / half_height)
    return ((1 - distance) * 2 * half_width).astype(np.float32)


def phantom(heart_x=138.0, heart_half=50.0, lean=0.0, left_lung=1.0, opacity=0.0, apices=0.0):
    """The thorax is 200 wide, about x = 128."""
    heart = ellipse(heart_x, 175, heart_half, 45, lean)
    lungs = np.maximum(
        ellipse(74, 128, 46, 105, lean), ellipse(182, 128, 46 * left_lung, 105 * left_lung, lean)
    )
    if apices:
        ribs = ellipse(128, 140, 100, 120)
        lungs = np.minimum(ribs, 2 * (abs(X - 128 - apices) - 8))
    lungs = np.minimum(lungs, -heart)
    grey = np.where(lungs > 0, 0.2 + opacity * (X > 128) * (Y > 110), 0.7).astype(np.float32)
    heart /= 5 if opacity else 1  # the model is less sure of a border that it cannot see
    return Anatomy(Picture(grey), Picture(heart), Picture(lungs))


@given(heart_x=st.floats(130, 145), heart_half=st.floats(40, 60))
def test_diameters_are_right_to_a_twentieth_of_a_pixel(heart_x, heart_half):
    measured = measure(phantom(heart_x, heart_half))
    assert measured.heart.width == pytest.approx(2 * heart_half, abs=0.05)
    assert measured.thorax.width == pytest.approx(200, abs=0.05)
    (right_border, _), (midline, _) = measured.right_extent
    assert midline == pytest.approx(128, abs=0.05)
    assert right_border == pytest.approx(heart_x - heart_half, abs=0.05)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"lean": 0.4, "heart_x": 125.0}, "tilted|cut off"),
        ({"apices": 19.0}, "rotated"),
        ({"left_lung": 0.3}, "one lung"),
        ({"opacity": 0.6}, "hidden by opacity"),
        ({"heart_half": 20.0}, "implausible"),
    ],
)
def test_what_is_wrong_with_a_chest_is_named(changes, reason):
    check_plausible(phantom(), measure(phantom()))
    with pytest.raises(Abstained, match=reason):
        check_plausible(phantom(**changes), measure(phantom(**changes)))


@pytest.mark.parametrize(
    ("ctr", "view", "flag", "words"),
    [
        (0.532, "PA", True, "CTR 0.53 (PA), above 0.50: cardiomegaly."),
        (0.504, "PA", False, "CTR 0.50 (PA), not above 0.50, borderline: no cardiomegaly."),
        (0.52, "PA", True, "borderline"),
        (0.55, "AP", False, "not above 0.58: no cardiomegaly; the AP projection magnifies"),
        (0.59, None, True, "(view unknown), above 0.58"),
        (0.58, None, None, "undetermined"),
        (0.51, None, None, "undetermined"),
        (0.50, None, False, "not above 0.50"),
    ],
)
def test_the_flag_follows_the_printed_value_and_the_view(ctr, view, flag, words):
    judgement = judge(ctr, view, Thresholds())
    assert judgement.cardiomegaly is flag
    assert words in judgement.statement
