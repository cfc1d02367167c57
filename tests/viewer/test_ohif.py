"""Results in the viewer that radiologists use. Screenshots stay in the test's folder."""

import cv2
import numpy as np
import pytest

from tests.support.ct import ct
from tests.support.images import chest, chest_pixels, saved
from tests.support.ohif import ohif
from tests.support.peers import orthanc
from tests.support.programs import eventually

pytestmark = pytest.mark.filterwarnings("ignore")

WINDOW = {"WindowCenter": 2400, "WindowWidth": 3400}
STUDIES = {
    "radiograph": lambda: [chest(chest_pixels(979, 921), ImagerPixelSpacing=[0.4, 0.4], **WINDOW)],
    "ct": lambda: ct(WindowCenter=40, WindowWidth=1200),
}


def spots(mask):
    """Points well inside the mask."""
    rows, columns = np.nonzero(cv2.erode(mask.view(np.uint8), np.ones((3, 3))))
    chosen = np.random.default_rng(0).choice(len(rows), 200)
    return np.c_[columns[chosen], rows[chosen]] + 0.5


@pytest.mark.parametrize("name", STUDIES)
def test_the_overlay_and_the_lines_are_in_the_right_place(name, analyzer, tmp_path):
    images = STUDIES[name]()
    files = [saved(image, tmp_path / "in" / str(number)) for number, image in enumerate(images)]
    (outcome,) = analyzer.analyze_each(files, tmp_path / "out")
    found, study = outcome.findings.answers[0], images[0].StudyInstanceUID
    with orthanc(tmp_path / "orthanc") as pacs, ohif(pacs) as viewer:
        for file in (*files, *outcome.outputs):
            pacs.request("/instances", file.read_bytes())

        viewer.show(study, "AI report")
        viewer.answer("No")
        eventually(lambda: len(viewer.drawn_lines()) >= len(found.lengths))
        viewer.screenshot(tmp_path / "report.png")
        assert images[found.image].SOPInstanceUID in viewer.shown_image()
        for length in found.lengths:
            misses = abs(viewer.drawn_lines() - viewer.on_screen(length.line)).max(axis=(1, 2))
            assert misses.min() < 3, length.concept.meaning

        viewer.show(study, "AI segmentation")
        viewer.answer("Yes")

        def tints():
            """The share of each segment that has its hue, and of the rest that has any."""
            uids = [image.SOPInstanceUID for image in images]
            shown = next((n for n, uid in enumerate(uids) if uid in viewer.shown_image()), None)
            if shown not in found.segments[0].images:
                return None
            shape, screen = (
                (-1, images[0].Rows, images[0].Columns),
                viewer.screenshot(tmp_path / "seg.png"),
            )
            masks = [x.mask.reshape(shape)[x.images.index(shown)] for x in found.segments]
            colours = [
                screen[tuple(np.rint(viewer.on_screen(spots(mask))).astype(int).T[::-1])]
                for mask in (*masks, ~np.any(masks, axis=0))
            ]
            own = [
                np.mean((np.ptp(seen, axis=1) > 10) & (seen.argmax(axis=1) == np.argmax(x.colour)))
                for seen, x in zip(colours, found.segments, strict=False)
            ]
            return min(own) > 0.9 and np.mean(np.ptp(colours[-1], axis=1) > 10) < 0.1

        eventually(tints)
