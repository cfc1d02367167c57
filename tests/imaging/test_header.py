import pytest
from pydicom import Dataset

from dicom_node.imaging.header import Header, age_in_years

pytestmark = pytest.mark.filterwarnings("ignore")


def header(**attributes):
    dataset = Dataset()
    dataset.update(attributes)
    return dataset


@pytest.mark.parametrize(
    ("attributes", "years"),
    [
        ({"PatientAge": "062Y"}, 62),
        ({"PatientAge": "17"}, 17),
        ({"PatientAge": "018M"}, 1.5),
        ({"PatientAge": "old"}, None),
        ({"PatientBirthDate": "20000302", "StudyDate": "20180301"}, 17),
        ({"PatientBirthDate": "2000-03-02", "StudyDate": "2018.03.02"}, 18),
        ({"PatientBirthDate": "00000000", "StudyDate": "20180302"}, None),
    ],
)
def test_age(attributes, years):
    assert age_in_years(header(**attributes)) == years


@pytest.mark.parametrize("useless", [[0, 0], [1, 1], [0.2], "", [-0.1, 0.1]])
def test_a_useless_spacing_is_none(useless):
    assert Header.of(header(PixelSpacing=useless)).spacing is None


def test_spacing_is_given_down_first_and_names_its_calibration():
    spacing = Header.of(header(PixelSpacing=[0.1, 0.2], ImagerPixelSpacing=[0.1, 0.2])).spacing
    assert spacing.millimetres(((0, 0), (100, 0))) == 20
    assert spacing.calibration.startswith("Imager Pixel Spacing")
