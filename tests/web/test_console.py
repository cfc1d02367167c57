"""The console in Chromium. With SCREENSHOTS naming a folder, each page is saved there."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.ct import ct
from tests.support.images import chest, mr
from tests.support.programs import eventually, program

pytestmark = pytest.mark.filterwarnings("ignore")
HOSTILE = '=1+1<img src=x onerror="document.title=1">'
expect.set_options(timeout=30_000)


@pytest.fixture
def page(console):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_page(base_url=f"http://127.0.0.1:{console}")
        hosts = set()
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        yield page
        browser.close()
    assert hosts == {f"127.0.0.1:{console}"}


def look(page, name):
    page.wait_for_load_state()
    assert all(image.evaluate("x => x.naturalWidth") for image in page.locator("img").all())
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def test_a_day_in_the_console(node, page, pacs, zipped):
    broken = chest(PatientName=HOSTILE, PatientID="P2", AccessionNumber="A2")
    broken.PixelData = broken.PixelData[:100]
    node.send(mr(), broken, chest(AccessionNumber="A1"), chest(PatientName=HOSTILE))
    node.await_destination(delivered=4)
    page.goto("/")
    page.get_by_label("Your name").fill("Dr <b>Reader")
    page.get_by_label("Token").fill("a guess")
    click(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("not this node's token")
    look(page, "sign-in")
    page.get_by_label("Token").fill(node.run("token"))
    click(page, "Sign in")
    expect(page.get_by_role("link", name=HOSTILE)).to_have_count(2)
    click(page, "Pause")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    assert node.status.destinations[0].paused
    look(page, "overview")

    page.get_by_role("link", name="Failed 1").click()
    click(page, HOSTILE, "link")
    expect(page.locator("h1")).to_have_text(HOSTILE)
    click(page, "Retry")
    eventually(lambda: len(node.events("failed")) == 2)

    click(page, "Studies", "link")
    with page.expect_download() as download:
        click(page, "Export findings", "link")
    assert "\"'=1+1<img" in download.value.path().read_text()
    page.get_by_role("searchbox").fill(" A1 ")
    click(page, "Search")
    expect(page.locator("tbody tr")).to_have_count(1)
    look(page, "studies")
    click(page, "Zwetschge Wilhelmina", "link")
    expect(page.locator(".statement").first).to_contain_text("CTR 0.")
    page.get_by_label("Cardiomegaly").select_option("Absent")
    click(page, "Record")
    expect(page.get_by_text("Recorded by Dr <b>Reader")).to_be_visible()
    expect(page.get_by_label("Cardiomegaly")).to_have_value("False")
    expect(page.get_by_alt_text("Subtype map")).to_be_visible()
    look(page, "radiograph")

    click(page, "Upload", "link")
    file = {"name": "ct.zip", "mimeType": "application/zip", "buffer": zipped(ct())}
    page.get_by_label("The file").set_input_files(file)
    look(page, "upload")
    click(page, "Analyse")
    expect(page.locator(".statement")).to_contain_text("Haller index")
    expect(page.get_by_alt_text("Grad-CAM")).to_be_visible()
    look(page, "ct")
    assert node.status.destinations[0].waiting == 0
    click(page, "Sign out")
    page.goto("/studies/3")
    expect(page.locator("h1")).to_have_text("Sign in")
