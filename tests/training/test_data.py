from collections import Counter

import numpy as np
import pytest

from training.data.cases import DataError, for_training, radiographs
from training.data.splits import fold_of
from training.evaluation.statistics import auc, icc, share


def test_the_split_never_changes():
    assert [fold_of(f"patient {n}") for n in range(6)] == [
        "train",
        "test",
        "train",
        "train",
        "train",
        "train",
    ]
    counts = Counter(fold_of(str(number)) for number in range(5000))
    assert counts["test"] == pytest.approx(1000, rel=0.1)


def test_a_site_that_is_left_out_gives_no_picture(cases):
    kept = for_training(cases, ["jsrt"])
    assert {case.site for case in kept} == {"nih", "hannover", "limb"}
    assert {case.fold for case in kept} == {"train"}
    with pytest.raises(DataError, match="cannot leave out jsrtt"):
        for_training(cases, ["jsrtt"])


def read(tmp_path, data):
    (tmp_path / "radiographs").mkdir(exist_ok=True)
    (tmp_path / "radiographs" / "manifest.csv").write_bytes(data)
    return radiographs(tmp_path)


def test_a_manifest_from_a_spreadsheet_is_the_same(tmp_path):
    clean = read(tmp_path, b"image,patient,source,label,view,cardiomegaly\na.png,1,x,covid,PA,1\n")
    saved = b"\xef\xbb\xbfImage, Patient,Source,Label,View,Cardiomegaly\r\n,,\r\n"
    saved += b"a.png, 1,x,COVID,pa,TRUE"
    assert read(tmp_path, saved) == clean


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"image;patient;source\na;1;x", "between commas"),
        (b"image,patient,source\na,,x", "line 2 .* has no patient"),
        (b"image,patient,source\na,M\xfcller,x", "UTF-8"),
        (b"image,patient,source,label\na,1,x,corona", "label 'corona'"),
        (b'image,patient,source,ctr\na,1,x,"0,52"', "ctr '0,52'"),
    ],
)
def test_a_manifest_that_cannot_be_read_says_why(data, message, tmp_path):
    with pytest.raises(DataError, match=message):
        read(tmp_path, data)


def test_statistics_match_worked_examples():
    assert auc(np.array([0.1, 0.4, 0.4, 0.8]), np.array([0, 0, 1, 1])) == 0.875
    # The mean squares are 2 between subjects, 1.5 between raters, and 0 for error.
    assert icc(np.array([1.0, 2, 3]), np.array([2.0, 3, 4])) == pytest.approx(2 / 3)
    assert share([True] * 10) == "10/10 = 100.0% (72 to 100)"
