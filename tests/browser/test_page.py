"""The summary, the themes, and what must hold for any profile."""

import pytest
from browser import traces
from playwright.sync_api import expect

from rig.run import TOP

pytestmark = pytest.mark.extras
PROFILES = TOP.parent / "shared/profiles"
HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "<!--<script>",
    "=1+1",
    "__proto__",
    "constructor",
    '"&amp;\\',
    "{{data}}/*{{script}}*/",
    "核\u2028🙂",
    "x" * 4000,
]


def test_the_summary_says_where_the_time_went(report):
    expect(report.page.get_by_role("heading", level=1)).to_contain_text("lesson.json")
    expect(report.page.locator("#facts")).to_contain_text("NVIDIA H200")
    kernels = report.page.get_by_role("region", name="Where the time went").locator("li.kernels")
    expect(kernels).to_contain_text("359 µs")
    expect(kernels).to_contain_text("5 calls")
    expect(report.page.locator("#overview")).to_contain_text("Shares are of 1.00 ms on each of 2 GPUs")


def test_a_finding_opens_to_its_advice(report):
    finding = report.page.locator(".finding").last
    if finding.locator(".fix").is_visible():
        finding.locator("summary").click()
    finding.locator("summary").press("Enter")
    expect(finding.get_by_role("heading", name="What to try")).to_be_visible()


def test_a_comparison_shows_the_change(visit, make_page, tmp_path):
    after = traces.lesson(scale_takes=100).write(tmp_path / "after.json")
    report = visit(make_page(traces.lesson(scale_takes=200), "--compare", after, name="before.json"))
    expect(report.page.locator("#facts")).to_contain_text("before.json")
    expect(report.page.locator("#overview li.kernels")).to_contain_text("was 359 µs −27.9%")
    expect(report.panel.get_by_role("row", name="scale").locator(".faster").first).to_have_text("−50.0%")


def test_the_theme_follows_the_system_until_it_is_chosen(report):
    def canvas_is_dark():
        x, y = report.point("Stream 7", 930)
        return max(report.pixels(x, y - 25)[0][:3]) < 80

    assert not report.is_dark() and not canvas_is_dark()
    report.page.emulate_media(color_scheme="dark")
    expect(report.button("Dark theme")).to_have_attribute("aria-pressed", "true")
    assert report.is_dark() and canvas_is_dark()
    report.button("Dark theme").press("Enter")
    assert not report.is_dark() and not canvas_is_dark()
    report.page.reload()
    assert not report.is_dark()


def test_a_narrow_window_needs_no_sideways_scrolling(report):
    report.page.set_viewport_size({"width": 340, "height": 700})
    report.click("Stream 8", 490)
    report.details.get_by_text("Whole name").click()
    expect(report.details.locator("code")).to_have_text(traces.TEMPLATE)
    for menu in ("Mouse and keys", "Columns"):
        report.page.get_by_text(menu, exact=True).click()
        assert report.page.locator(".popover:visible").bounding_box()["x"] >= 0
        assert report.fits_its_window()


def test_names_stay_text(visit, make_page):
    title = "<img src=x onerror=alert(1)>{{data}}.json"
    report = visit(make_page(traces.named(HOSTILE), name=title))
    expect(report.page.get_by_role("heading", level=1)).to_contain_text(title)
    for table in ("kernels", "nvtx"):
        report.tab(table).click()
        for toggle in report.panel.locator("button.name").all():
            toggle.click()
        assert set(HOSTILE) <= set(report.panel.locator(".name, .whole-name").all_text_contents())

    for index, name in enumerate(HOSTILE):
        report.click("Stream 7", 100 * index + 50)
        assert name in report.details.locator(".event-name, .whole-name").all_text_contents()
    expect(report.page.locator("img")).to_have_count(0)
    expect(report.page.locator("script")).to_have_count(2)
    assert report.fits_its_window()


def test_the_page_forbids_itself_connections_and_markup_from_strings(chromium, lesson_page):
    page = chromium.new_page()
    page.goto(lesson_page.as_uri())
    assert page.evaluate("() => fetch('data:,x').then(() => 'allowed', () => 'refused')") == "refused"
    assert page.evaluate("() => { try { document.body.innerHTML = '<b>' } catch { return 'refused' } }") == "refused"
    page.close()


def test_a_trace_with_no_gpu_work_shows_its_error(visit, make_page):
    report = visit(make_page(traces.Trace().call("cudaLaunchKernel", 0)))
    expect(report.page.locator(".finding.error .fix")).to_be_visible()
    expect(report.button("GPU work")).to_have_count(0)
    expect(report.page.get_by_role("tab")).to_have_text(["API calls 1"])


@pytest.mark.skipif(not PROFILES.is_dir(), reason="the real profiles are not beside the checkout")
@pytest.mark.parametrize(
    ("file", "has_timeline"),
    [
        ("nsys-sqlite/2gpu-2026.2.sqlite", True),
        ("nsys-sqlite/graph-mixed-2025.5.sqlite", True),
        ("nsys-sqlite/nogpu-2023.4.sqlite", False),
        ("ncu-csv/julia-2022.4.details.csv", False),
    ],
)
def test_real_profiles(visit, make_page, file, has_timeline):
    report = visit(make_page(PROFILES / file))
    expect(report.timeline).to_have_count(int(has_timeline))
    if has_timeline:
        report.timeline.press("End")
        report.keys("ArrowLeft", "Enter")
        expect(report.details).to_contain_text("API call")
    for tab in report.page.get_by_role("tab").all():
        tab.click()
        for word in ("undefined", "NaN", "null"):
            expect(report.panel).not_to_contain_text(word)
    assert report.fits_its_window()
