"""OHIF in headless Chromium, on Orthanc's DICOMweb. The browser reaches nothing else."""

import json
import os
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from tests.support.programs import missing, program

FLAGS = (
    "--enable-unsafe-swiftshader --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
VIEWPORT = """() => {
    const { cornerstoneViewportService: viewports, viewportGridService: grid } = window.services;
    return viewports.getCornerstoneViewport(grid.getActiveViewportId());
}"""


def _settings(dicomweb):
    source = {
        "name": "orthanc",
        "qidoRoot": dicomweb,
        "wadoRoot": dicomweb,
        "imageRendering": "wadors",
        "thumbnailRendering": "wadors",
        "enableStudyLazyLoad": True,
        "omitQuotationForMultipartRequest": True,
    }
    namespace = "@ohif/extension-default.dataSourcesModule.dicomweb"
    return {
        "routerBasename": "/",
        "extensions": [],
        "modes": [],
        "maxNumberOfWebWorkers": 1,
        "investigationalUseDialog": {"option": "never"},
        "defaultDataSourceName": "orthanc",
        "dataSources": [{"namespace": namespace, "sourceName": "orthanc", "configuration": source}],
    }


class Viewer:
    def __init__(self, page, origin):
        self.page, self.origin = page, origin

    def show(self, study, description):
        """Open the result series whose description starts so."""
        self.page.goto(f"{self.origin}/viewer?StudyInstanceUIDs={study}")
        self.page.wait_for_selector("canvas.cornerstone-canvas")
        self.page.wait_for_function(f"() => ({VIEWPORT})()?.getImageData()")
        self.page.get_by_text(description).first.dblclick()

    def answer(self, button):
        """Whether to load the result for editing."""
        self.page.get_by_role("button", name=button, exact=True).click()

    def drawn_lines(self):
        script = """() => [...document.querySelectorAll('svg.svg-layer line')].map(line => {
            const corner = line.ownerSVGElement.getBoundingClientRect();
            const at = name => line[name].baseVal.value;
            return [1, 2].map(n => [at('x' + n) + corner.left, at('y' + n) + corner.top]);
        })"""
        return np.reshape(self.page.evaluate(script), (-1, 2, 2))

    def on_screen(self, points):
        """From the shown image's coordinates to those of `screenshot`."""
        script = f"""points => {{
            const viewport = ({VIEWPORT})(), image = viewport.getImageData().imageData;
            const corner = viewport.element.getBoundingClientRect();
            return points.map(([x, y]) => {{
                const [u, v] = viewport.worldToCanvas(image.indexToWorld([x - 0.5, y - 0.5, 0]));
                return [u + corner.left, v + corner.top];
            }});
        }}"""
        return np.array(self.page.evaluate(script, np.asarray(points, float).tolist()))

    def shown_image(self):
        return self.page.evaluate(f"() => ({VIEWPORT})()?.getCurrentImageId?.()") or ""

    def screenshot(self, path):
        self.page.screenshot(path=path)
        return cv2.imread(str(path))[..., ::-1].astype(int)


@contextmanager
def ohif(pacs):
    dist = os.environ.get("OHIF_DIST") or missing(
        "OHIF_DIST does not name OHIF's files: see .ci/run"
    )
    origin = pacs.dicomweb.removesuffix("/dicom-web")

    def serve(route):
        url = route.request.url
        file = Path(dist, urlsplit(url).path.lstrip("/"))
        if not url.startswith(origin + "/"):
            route.abort()
        elif url.startswith(pacs.dicomweb):
            route.continue_()
        elif file.name == "app-config.js":
            script = f"window.config = {json.dumps(_settings(pacs.dicomweb))}"
            route.fulfill(body=script, content_type="text/javascript")
        else:
            route.fulfill(path=file if file.is_file() else Path(dist, "index.html"))

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=FLAGS.split()
        )
        context = browser.new_context(
            viewport={"width": 1400, "height": 860}, service_workers="block"
        )
        context.set_default_timeout(90_000)
        context.add_init_script("localStorage.setItem('shownTours', '[\"basicViewerTour\"]')")
        context.route("**/*", serve)
        yield Viewer(context.new_page(), origin)
        browser.close()
