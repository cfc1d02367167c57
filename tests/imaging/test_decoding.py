import numpy as np
import pytest
from pydicom.encaps import encapsulate, generate_frames

from dicom_node.findings import Unreadable
from dicom_node.imaging.decoding import stored_values
from dicom_node.imaging.files import read_dicom
from tests.support.images import chest, chest_pixels, saved
from tests.support.programs import program, run

COMPRESSORS = ["dcmcrle", "dcmcjpeg", "dcmcjpls"]


def converted(tmp_path, name, *options):
    plain = saved(chest(), tmp_path / "plain.dcm")
    assert run(program(name), *options, plain, "other.dcm").returncode == 0
    return read_dicom(tmp_path / "other.dcm")


@pytest.mark.parametrize(
    "command", [*COMPRESSORS, "dcmconv +ti", "dcmconv +tb", "dcmconv +td", "dcmconv -F +ti"]
)
def test_what_dcmtk_encodes_losslessly_decodes_to_the_same_pixels(command, tmp_path):
    assert np.array_equal(stored_values(converted(tmp_path, *command.split())), chest_pixels())


@pytest.mark.parametrize("name", COMPRESSORS)
def test_half_a_compressed_picture_is_never_analysed(name, tmp_path):
    dataset = converted(tmp_path, name)
    (frame,) = generate_frames(dataset.PixelData, number_of_frames=1)
    dataset.PixelData = encapsulate([frame[: len(frame) // 2]])
    with pytest.raises(Unreadable, match="truncated or damaged"):
        stored_values(dataset)


def test_a_huge_picture_is_refused_before_it_is_decoded():
    with pytest.raises(Unreadable, match="past the limit"):
        stored_values(chest(Rows=60000, Columns=60000))
