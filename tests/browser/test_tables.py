import re

import pytest
from browser import traces
from playwright.sync_api import expect

pytestmark = pytest.mark.extras


def first_words(report):
    return [re.search(r"scale|reduce|node_.|blur", name)[0] for name in report.names()]


def test_a_click_sorts_by_value_and_another_reverses(report):
    longest_first = ["scale", "reduce", "node_a", "node_b", "blur"]
    assert first_words(report) == longest_first
    expect(report.heading("Total")).to_have_attribute("aria-sort", "descending")
    report.heading("Total").click()
    assert first_words(report) == longest_first[::-1]
    expect(report.heading("Total")).to_have_attribute("aria-sort", "ascending")

    report.panel.locator("thead .is-name").click()
    assert report.names() == sorted(report.names())
    expect(report.panel.locator("[aria-sort]")).to_have_count(1)


def test_a_grid_sorts_by_its_number_of_blocks(report):
    report.tab("launches").click()
    report.heading("Grid").click()
    assert first_words(report) == ["blur", "node_a", "node_b", "scale", "reduce"]


def test_the_filter_follows_typing_and_looks_in_whole_names(report):
    box = report.panel.get_by_role("searchbox")
    box.press_sequentially("NODE")
    assert report.names() == ["node_a", "node_b"]
    expect(report.panel.get_by_role("status")).to_have_text("2 of 5 rows")
    box.fill("operand 159")
    assert first_words(report) == ["reduce"]
    box.fill(".*")
    expect(report.panel).to_contain_text("No row matches")
    box.fill("")
    assert len(report.names()) == 5


def test_columns_hide_and_come_back(report):
    cells = report.panel.locator("tbody tr").first.locator("th, td")
    before = cells.all_text_contents()
    report.panel.get_by_text("Columns", exact=True).click()
    label = report.panel.locator("label").get_by_text("Total", exact=True)
    label.click()
    expect(report.heading("Total")).to_have_count(0)
    assert cells.count() == report.panel.get_by_role("columnheader").count() == len(before) - 1
    label.click()
    assert cells.all_text_contents() == before
    report.page.get_by_role("heading", level=1).click()
    expect(label).to_be_hidden()


def test_a_short_name_opens_to_the_whole_one(report):
    toggle = report.panel.get_by_role("button", name=re.compile("reduce"))
    assert len(toggle.inner_text()) < 200 and toggle.bounding_box()["height"] < 30
    toggle.click()
    expect(toggle).to_have_attribute("aria-expanded", "true")
    expect(report.panel.locator("code")).to_have_text(traces.TEMPLATE)
    assert report.fits_its_window()
    toggle.click()
    expect(report.panel.locator("code")).to_have_count(0)


def test_a_row_leads_to_the_timeline(report):
    report.panel.get_by_role("row", name="node_b").get_by_role("button", name="Show in the timeline").click()
    expect(report.selected).to_have_text("node_b")
    expect(report.timeline).to_be_in_viewport()


def test_tables_by_keyboard(report):
    report.tab_to(report.tab("kernels"))
    report.keys("ArrowRight")
    expect(report.tab("launches")).to_be_focused()
    expect(report.tab("launches")).to_have_attribute("aria-selected", "true")
    report.keys("Home", "Tab", *"node")
    assert report.names() == ["node_a", "node_b"]

    report.keys("Tab", "Enter")
    report.tab_to(report.panel.get_by_role("checkbox", name="Calls"))
    report.keys("Space", "Escape")
    expect(report.heading("Calls")).to_have_count(0)
    expect(report.panel.locator("summary")).to_be_focused()

    total = report.heading("Total").get_by_role("button")
    report.tab_to(total)
    report.keys("Enter")
    assert report.names() == ["node_b", "node_a"]
    expect(total).to_be_focused()


def test_a_long_table_comes_in_parts_and_says_when_it_is_cut(visit, make_page):
    trace = traces.Trace()
    for index in range(5100):
        trace.kernel(f"k{index}", 10_000 * index, 6000 - index)
    report = visit(make_page(trace))
    expect(report.panel.get_by_role("note")).to_contain_text("first 5,000 of 5,100 rows")
    assert len(report.names()) == 20
    report.button("Show 250 more").click()
    assert len(report.names()) == 270
    report.heading("Total").click()
    assert report.names()[0] == "k4999"
