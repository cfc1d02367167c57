import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dicom_node.imaging.border import without_border
from dicom_node.imaging.contrast import equalise
from dicom_node.imaging.picture import Box, Picture
from tests.support.images import chest_pixels


@given(
    turns=st.integers(-4, 4),
    crop=st.tuples(*[st.integers(0, 19)] * 4),
    size=st.integers(150, 300),
)
def test_masks_and_points_map_back_to_the_source(turns, crop, size):
    source = np.full((90, 120), -1, np.float32)
    source[20:50, 30:100] = 1
    left, top, right, bottom = crop
    cropped = Picture(source).cropped(Box(left, top, 120 - right, 90 - bottom))
    picture = cropped.turned(turns).resized(size)
    assert np.array_equal(picture.source_mask((90, 120)), source > 0)
    assert picture.source_box(Box.around(picture.pixels > 0)) == Box(30, 20, 100, 50)


@given(widths=st.tuples(*[st.integers(0, 40)] * 4), grey=st.floats(0, 1))
def test_any_flat_border_is_removed(widths, grey):
    pixels = np.random.default_rng(0).random((64, 80), np.float32)
    padded = np.pad(pixels, (widths[:2], widths[2:]), constant_values=grey)
    picture = without_border(Picture(padded))
    assert np.array_equal(picture.pixels, pixels)
    assert picture.source_point(0, 0) == (widths[2], widths[0])


@given(gamma=st.floats(0.6, 1.6), gain=st.floats(0.1, 100))
def test_equalising_undoes_a_tone_curve(gamma, gain):
    pixels = chest_pixels(128, 128) / np.float32(4095)
    assert abs(equalise(gain * pixels**gamma) - equalise(pixels)).max() < 0.02
