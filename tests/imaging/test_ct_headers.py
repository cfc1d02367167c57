"""The quick reader of CT headers against pydicom."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydicom import Dataset

from dicom_node.findings import Unreadable
from dicom_node.imaging.ct.headers import HeaderReader
from dicom_node.imaging.files import read_dicom
from tests.support.ct import changed, ct
from tests.support.images import saved
from tests.support.programs import program, run

pytestmark = pytest.mark.filterwarnings("ignore")


def plain_values(header):
    return {x.tag: x.value for x in header if x.VR != "SQ" and not x.is_private}


@pytest.mark.parametrize("options", ["+te +e", "+te -e", "+ti +e", "+ti -e", "+tb", "+td", "-F"])
def test_each_slice_reads_as_in_pydicom(options, tmp_path):
    nested = changed([Dataset()], PatientID="NESTED", IconImageSequence=[Dataset()])
    series, reader = (
        ct(ReferencedImageSequence=nested, OtherPatientIDsSequence=[])[:4],
        HeaderReader(),
    )
    # The same bytes in another character set are another name.
    changed(series[:2], SpecificCharacterSet="ISO_IR 100", PatientName="Ã©")
    changed(series[2:], SpecificCharacterSet="ISO_IR 192", PatientName="é", SliceThickness="")
    for number, image in enumerate(series):
        path = saved(image, tmp_path / str(number))
        assert not run(program("dcmconv"), *options.split(), path, path).returncode
        header = reader.read(path)
        assert plain_values(header) == plain_values(read_dicom(path, pixels=False))
        assert hasattr(header, "file_meta") == (options in ("+tb", "+td", "-F"))  # the slow way


def test_so_do_real_ones(data):
    reader = HeaderReader()
    for path in sorted((data / "ct" / "series").glob("*/*"))[::7]:
        assert plain_values(reader.read(path)) == plain_values(read_dicom(path, pixels=False))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 900))
def test_a_header_that_is_cut_short_fares_as_in_pydicom(tmp_path, length):
    path = saved(ct()[0], tmp_path / "a")
    path.write_bytes(path.read_bytes()[:length])

    def outcome(read):
        try:
            return plain_values(read(path))
        except Unreadable as problem:
            return str(problem)

    assert outcome(HeaderReader().read) == outcome(lambda x: read_dicom(x, pixels=False))
