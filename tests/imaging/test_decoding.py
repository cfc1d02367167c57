import numpy as np
import pytest
from pydicom.encaps import encapsulate, generate_frames

from dicom_node.findings import Unreadable
from dicom_node.imaging.decoding import stored_values
from dicom_node.imaging.files import read_dicom
from tests.support.encodings import LOSSLESS, encoded
from tests.support.images import chest, chest_pixels


@pytest.mark.parametrize("name", [*LOSSLESS, "dcmconv -F +ti"])
def test_a_lossless_encoding_gives_the_same_pixels_and_findings(name, analyzer, tmp_path):
    path = encoded(name, tmp_path / "a.dcm")
    assert np.array_equal(stored_values(read_dicom(path)), chest_pixels())
    assert analyzer.analyze(path).findings.as_json() == analyzer.analyze(chest()).findings.as_json()


@pytest.mark.parametrize("name", ["dcmcjpeg +eb", "dcmcjpeg +ee", "dcmcjpls +en"])
def test_a_lossy_encoding_gives_nearly_the_same_ctr(name, analyzer, usual, tmp_path):
    found = analyzer.analyze(encoded(name, tmp_path / "a.dcm")).cardiothoracic
    assert found.ctr == pytest.approx(usual.ctr, abs=0.005)


@pytest.mark.parametrize("name", ["RLE", "JPEG lossless", "JPEG-LS", "JPEG 2000", "HTJ2K"])
def test_half_a_compressed_picture_is_never_analysed(name, tmp_path):
    dataset = read_dicom(encoded(name, tmp_path / "a.dcm"))
    (frame,) = generate_frames(dataset.PixelData, number_of_frames=1)
    dataset.PixelData = encapsulate([frame[: len(frame) // 2]])
    with pytest.raises(Unreadable, match="truncated or damaged"):
        stored_values(dataset)


def test_a_huge_picture_is_refused_before_it_is_decoded():
    with pytest.raises(Unreadable, match="past the limit"):
        stored_values(chest(Rows=60000, Columns=60000))
