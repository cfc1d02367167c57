import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

import dicom_node
from tests.support.images import chest, chest_pixels, saved


def test_paths_folders_and_datasets_give_typed_findings(tmp_path, usual):
    saved(chest(), tmp_path / "in" / "deep" / "IM0001")
    (tmp_path / "in" / ".DS_Store").write_text("hidden")
    (tmp_path / "in" / "loop").symlink_to(tmp_path / "in")
    from_folder, from_dataset, absent = dicom_node.analyze([tmp_path / "in", chest(), "nowhere"])
    assert from_folder.files == (tmp_path / "in" / "deep" / "IM0001",)
    assert from_folder.cardiothoracic.ctr == from_dataset.cardiothoracic.ctr == usual.ctr
    assert (absent.status, absent.cardiothoracic) == ("failed", None)
    assert "No such file" in absent.reason


def test_no_result_is_overwritten(analyzer, tmp_path):
    image = chest()
    first, second = (analyzer.analyze(image, tmp_path, overlay=True).outputs for _ in range(2))
    assert len(first) == 4
    assert sorted(tmp_path.iterdir()) == sorted(first + second)


def test_an_image_without_uids_gives_findings_and_says_why_nothing_is_saved(analyzer, tmp_path):
    outcome = analyzer.analyze(chest(StudyInstanceUID=""), tmp_path)
    assert outcome.cardiothoracic
    assert outcome.outputs == ()
    assert "no valid StudyInstanceUID" in outcome.findings.notes[-1]


@pytest.fixture(scope="module")
def whole_file(tmp_path_factory):
    return saved(chest(chest_pixels(200, 190)), tmp_path_factory.mktemp("whole") / "a.dcm")


@pytest.mark.filterwarnings("ignore")
@given(length=st.integers(0, 1500) | st.integers(0, 76_000))
def test_a_file_cut_anywhere_fails_with_a_reason(analyzer, whole_file, length):
    cut = whole_file.with_name("cut.dcm")
    cut.write_bytes(whole_file.read_bytes()[:length])
    outcome = analyzer.analyze(cut)
    assert outcome.status == "failed"
    assert any(word in outcome.reason for word in ("truncated", "not a DICOM", "empty", "damaged"))


@pytest.mark.filterwarnings("ignore")
@given(changes=st.dictionaries(st.integers(132, 1400), st.integers(0, 255), min_size=1, max_size=4))
def test_a_damaged_header_is_never_an_internal_error(analyzer, whole_file, changes):
    data = bytearray(whole_file.read_bytes())
    for place, value in changes.items():
        data[place] = value
    damaged = whole_file.with_name("damaged.dcm")
    damaged.write_bytes(data)
    assert "internal error" not in (analyzer.analyze(damaged, damaged.parent).reason or "")


def test_real_files_have_the_outcomes_that_their_manifest_expects(analyzer, data, tmp_path):
    with (data / "dicom" / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows
    for row in rows:
        outcome = analyzer.analyze(data / "dicom" / row["file"], tmp_path)
        assert outcome.status.removesuffix("d") in row["expect"], (row["file"], outcome.reason)
