import os

import pytest
from browser import traces
from browser.report_page import ReportPage
from playwright.sync_api import sync_playwright

from rig.run import run


@pytest.fixture(scope="session")
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM", "/usr/bin/chromium"))
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def tab(chromium):
    """One tab and what has gone wrong in it. A new tab for each test would double the time that they take."""
    page = chromium.new_page(permissions=["clipboard-read", "clipboard-write"])
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url.endswith("/report.html") or faults.append(request.url))
    return page, faults


@pytest.fixture(scope="session")
def make_page(tmp_path_factory):
    """Runs the real program on a Trace or a file. The page is in English, since it is driven by its labels."""

    def make(source, *arguments, name="trace.json"):
        folder = tmp_path_factory.mktemp("page")
        file = source.write(folder / name) if isinstance(source, traces.Trace) else source
        result = run("report", file, "--html", folder / "report.html", *arguments, words=None)
        assert result.returncode in (0, 1), result.stderr
        return folder / "report.html"

    return make


@pytest.fixture
def visit(tab):
    """Opens a page. The test fails if it logs anything, throws, opens a dialog or asks for any other address."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1280, "height": 1000})
    page.emulate_media(color_scheme="light")

    def open_page(path):
        page.goto(path.as_uri())
        return ReportPage(page)

    yield open_page
    page.evaluate("() => { if (location.protocol === 'file:') localStorage.clear(); scrollTo(0, 0); }")
    assert faults == []


@pytest.fixture(scope="session")
def lesson_page(make_page):
    return make_page(traces.lesson(), name="lesson.json")


@pytest.fixture
def report(visit, lesson_page):
    return visit(lesson_page)
