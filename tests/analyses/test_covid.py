import sys

import cv2
import numpy as np
import pytest

from dicom_node.analyses.covid import radiomics
from dicom_node.analyses.covid.classifier import decide
from dicom_node.analyses.covid.lungs import Lungs
from dicom_node.analyses.covid.region import lungs_only
from dicom_node.findings import Abstained
from tests.analyses.test_measurement import phantom
from tests.support.images import chest, chest_pixels
from tests.support.programs import run
from tests.support.radiomics import Reference, sample_region
from tests.support.reports import by_modality, items, number


def speckle():
    """Ragged, so that pixels have few neighbours, and in few levels, so that zones are large."""
    rng = np.random.default_rng(0)
    return rng.uniform(0.3, 0.34, (60, 40)).astype(np.float32), rng.random((60, 40)) < 0.7


@pytest.mark.parametrize(("size", "bin_width"), [(160, 0.01), (160, 0.1), (512, 0.01), (0, 0.01)])
def test_radiomic_features_agree_with_pyradiomics(size, bin_width):
    pixels, mask = vars(sample_region(size)).values() if size else speckle()
    with Reference() as reference:
        expected = reference.zones(pixels, mask, bin_width)
    assert radiomics.features(pixels, mask, bin_width).shape == (261,)
    for rows, theirs in zip(radiomics.zones(mask), expected, strict=True):
        ours = radiomics.named_features(pixels[rows], mask[rows], bin_width)
        assert ours == pytest.approx(theirs, rel=1e-4)


def test_a_flat_region_has_finite_features():
    assert np.isfinite(radiomics.features(np.zeros((9, 9), "f"), np.ones((9, 9), bool))).all()


def test_the_region_holds_the_lungs_alone_and_moved_together():
    hulls = tuple(
        np.array([(x, 20), (x + 59, 20), (x + 59, 219), (x, 219)], np.int32) for x in (10, 170)
    )
    thorax = np.tile(np.linspace(0, 1, 256, dtype=np.float32), (256, 1))
    region = lungs_only(thorax, hulls, 120)
    assert region.mask.all()
    assert np.diff(region.pixels[60]).argmax() == 59
    assert (region.pixels.min(), region.pixels.max()) == (0, pytest.approx(1, abs=0.001))


def test_poor_lungs_score_lower_and_one_lung_is_refused():
    assert Lungs.of(phantom()).quality > Lungs.of(phantom(lean=0.4, left_lung=0.6)).quality + 0.1
    with pytest.raises(Abstained, match="two separate lungs"):
        Lungs.of(phantom(left_lung=0.1))


@pytest.mark.parametrize(
    ("probabilities", "answer"),
    [
        ((0.05, 0.1, 0.85), "covid"),
        ((0.05, 0.2, 0.75), None),
        ((0.3, 0.55, 0.15), "pneumonia"),
        ((0.4, 0.35, 0.25), None),
    ],
)
def test_covid_has_to_clear_a_higher_bar(probabilities, answer):
    assert decide(np.array(probabilities), {"covid": 0.8, "other": 0.5}) == answer


def test_the_report_says_what_the_class_and_subtype_mean(analyzer, tmp_path):
    outcome = analyzer.analyze(chest(), tmp_path, overlay=True)
    found, results = outcome.covid, by_modality(tmp_path.glob("*.dcm"))
    assert found.pattern != "covid", "the sample is from 2004"
    assert sum(found.probabilities.values()) == pytest.approx(1, abs=0.001)
    assert found.subtype in (None, *(found.pattern[0].upper() + rank for rank in "123"))
    (probability,) = items(results["SR"], "Probability of COVID-19")
    assert number(probability) == round(100 * found.probabilities["covid"])
    comments = " ".join(item.TextValue for item in items(results["SR"], "Comment"))
    assert "if the three classes were equally common" in comments
    assert ("A subtype is not a severity" in comments) == (found.pattern != "indeterminate")
    (subtypes,) = tmp_path.glob("*.subtypes.png")
    assert (cv2.imread(str(subtypes))[:600].max(axis=2) == 0).any(), "the case is marked in black"


def test_probabilities_follow_the_lungs_and_not_the_encoding(analyzer):
    pixels = chest_pixels()
    plain, inverted, other = (
        analyzer.analyze(each).covid.probabilities
        for each in (chest(), chest(4095 - pixels, "MONOCHROME1"), chest(cv2.blur(pixels, (9, 9))))
    )
    assert inverted == pytest.approx(plain, abs=0.02)
    assert other != plain


def test_lungs_that_are_too_small_get_no_class(analyzer):
    outcome = analyzer.analyze(chest(chest_pixels(130, 130)))
    assert outcome.covid is None
    assert "the lungs span under" in outcome.abstained["covid"]


def test_the_node_needs_no_training_library():
    script = """
import sys, dicom_node
from dicom_node.operations.demo import sample_radiograph
assert dicom_node.analyze(sample_radiograph())[0].covid
print(sorted({"sklearn", "torch", "umap"} & set(sys.modules)))
"""
    assert run(sys.executable, "-c", script).stdout == "[]\n"
