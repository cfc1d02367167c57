import csv
from pathlib import Path

import cv2
import pytest

from tests.support.ct import ct
from tests.support.images import chest, chest_pixels, for_processing, mr, saved
from tests.support.programs import dicom_node, json_lines


@pytest.fixture
def mixed():
    whole = saved(chest(), Path("in/4 good.dcm"))
    Path("in/1 notes.txt").write_text("Dear colleague")
    Path("in/2 truncated.dcm").write_bytes(whole.read_bytes()[:100_000])
    saved(mr(), Path("in/3 mr.dcm"))


def test_bad_files_get_a_reason_and_stop_nothing(mixed, usual):
    process = dicom_node("analyze", "in", "--out", "out", "--json")
    text, truncated, other, good = json_lines(process)
    assert process.returncode == 1
    assert (text["status"], text["reason"]) == ("failed", "not a DICOM file")
    assert truncated["status"] == "failed"
    assert "truncated" in truncated["reason"]
    assert other["status"] == "declined"
    assert "MR Image Storage" in other["reason"]
    assert other["cardiothoracic"] is other["covid"] is other["pectus"] is None
    assert (good["files"], good["status"], good["reason"]) == (["in/4 good.dcm"], "analysed", None)
    assert sorted(good["outputs"]) == sorted(map(str, Path("out").iterdir()))
    expected = {
        "ctr": usual.ctr,
        "threshold": 0.5,
        "view": "PA",
        "cardiomegaly": usual.cardiomegaly,
    }
    assert expected.items() <= good["cardiothoracic"].items()


def test_table_csv_and_overlay_keep_text_as_text(usual):
    name = "=1+[bold]1\x1b[2J.dcm"
    saved(chest(), Path(name))
    saved(mr(), Path("mr.dcm"))
    process = dicom_node("analyze", name, "mr.dcm", "--out", "out", "--csv", "a.csv", "--overlay")
    assert process.returncode == 0
    assert "=1+[bold]1?[2J.dcm" in process.stdout
    assert f"CTR {usual.ctr:.2f} (PA)" in process.stdout
    with Path("a.csv").open() as file:
        measured, declined = csv.DictReader(file)
    assert (measured["file"], float(measured["ctr"])) == ("'=1+[bold]1?[2J.dcm", usual.ctr)
    assert (declined["status"], declined["ctr"]) == ("declined", "")
    (overlay,) = Path("out").glob("*.overlay.png")
    blue, _, red = cv2.split(cv2.imread(str(overlay)).astype(int))
    assert (red - blue > 100).any()
    assert (blue - red > 100).any()


def test_a_sites_threshold_is_used():
    saved(chest(), Path("a.dcm"))
    Path("site.toml").write_text("[cardiothoracic]\npa_threshold = 0.40")
    (line,) = json_lines(dicom_node("analyze", "a.dcm", "--out", "o", "--json", "-c", "site.toml"))
    assert line["cardiothoracic"]["cardiomegaly"] is True
    assert "above 0.40" in line["cardiothoracic"]["statement"]


@pytest.mark.parametrize(
    "arguments",
    [("nowhere", "--out", "out"), ("empty",), ("empty", "--out", "out"), (".", "-c", "no.toml")],
)
def test_a_wrong_call_exits_with_2(arguments):
    Path("empty").mkdir()
    process = dicom_node("analyze", *arguments)
    assert process.returncode == 2
    assert "Traceback" not in process.stderr


def test_many_files_on_all_cores_give_what_each_gives_alone(tmp_path, analyzer):
    images = [chest(chest_pixels(500 + 20 * number, 500)) for number in range(6)]
    inputs = [*images, images[0], images[0], mr(), for_processing(), *ct()]
    files = [saved(each, tmp_path / "in" / f"{n:02}") for n, each in enumerate(inputs)]
    lines = json_lines(dicom_node("analyze", tmp_path / "in", "--out", "out", "--json"))
    alone = [outcome.as_json() for outcome in analyzer.analyze_each(files)]
    assert [line | {"outputs": []} for line in lines] == alone
    assert len({output for line in lines for output in line["outputs"]}) == 20
