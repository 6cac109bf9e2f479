import pytest
from browser import traces
from browser.report_page import times_in
from playwright.sync_api import expect
from pytest import approx

pytestmark = pytest.mark.extras


def test_each_gpu_has_a_lane_for_each_stream(report):
    labels = report.timeline.locator(".group, .lane").all_text_contents()
    assert labels[:6] == ["GPU 0: NVIDIA H200", "Stream 7", "Stream 8", "GPU 1: NVIDIA H200", "Stream 7", "CPU"]
    assert report.window() == (0, 1000)
    expect(report.page.locator("#aggregated")).to_be_hidden()
    copy, kernel, nothing = (report.pixels(*report.point("Stream 7", time))[0] for time in (85, 330, 930))
    assert copy[3] == kernel[3] == 255 and copy != kernel and nothing[3] == 0


def test_hovering_and_clicking_say_what_an_event_is(report):
    report.page.mouse.move(*report.point("Stream 7", 60))
    expect(report.page.locator("#tooltip")).to_contain_text("4 MiB")
    report.click("Stream 7", 250)
    expect(report.selected).to_have_text("scale")
    expect(report.details).to_contain_text("200 µs")
    expect(report.details).to_contain_text("grid 100x1x1, block 256x1x1")
    report.click("Stream 7", 930)
    expect(report.selected).to_have_count(0)
    expect(report.page.locator("#tooltip")).to_be_hidden()


def test_buttons_zoom_and_pan_within_the_recording(report):
    for name, window in [
        ("Zoom in", (250, 750)),
        ("Later", (375, 875)),
        ("Later", (500, 1000)),
        ("Later", (500, 1000)),
        ("Earlier", (375, 875)),
        ("Zoom out", (0, 1000)),
        ("GPU work", approx((30, 730), abs=25)),
        ("Everything", (0, 1000)),
    ]:
        report.button(name).click()
        assert report.window() == window, name


def test_the_wheel_zooms_about_the_pointer_once_the_timeline_is_chosen(report):
    report.page.mouse.move(*report.point("Stream 7", 200))
    report.page.mouse.wheel(0, -100)
    report.settle()
    assert report.window() == (0, 1000)

    report.click("Stream 7", 200)
    report.page.mouse.wheel(0, -100)
    expect(report.page.locator("#window")).not_to_contain_text("Showing 1.00 ms")
    start, end = report.window()
    assert end - start < 900
    assert (200 - start) / (end - start) == approx(0.2, abs=0.01)


def test_dragging_pans_and_with_shift_zooms(report):
    report.page.keyboard.down("Shift")
    report.drag("Stream 8", 200, 600)
    report.page.keyboard.up("Shift")
    assert report.window() == approx((200, 600), abs=2)
    report.drag("Stream 8", 500, 400)
    assert report.window() == approx((300, 700), abs=3)
    expect(report.selected).to_have_count(0)
    report.page.locator("#minimap").click(position={"x": 5, "y": 10})
    assert report.window() == approx((0, 400), abs=3)


def test_a_launch_call_is_linked_to_its_kernel_and_back(report):
    def ink_between_the_lanes():
        return any(
            alpha > 100 and max(colour) < 90 for *colour, alpha in report.pixels(*report.point("Stream 8", 90), 100)
        )

    assert not ink_between_the_lanes()
    report.click("API", 110)
    expect(report.selected).to_have_text("cudaLaunchKernel")
    assert ink_between_the_lanes()
    report.details.get_by_role("button", name="scale").click()
    expect(report.selected).to_have_text("scale")
    expect(report.details).to_contain_text("From call to start50.0 µs")
    expect(report.timeline).to_be_focused()
    report.keys("Enter")
    expect(report.selected).to_have_text("cudaLaunchKernel")
    expect(report.details).to_contain_text("Start100 µs")


def test_one_call_may_launch_many_kernels(report):
    report.click("API", 510)
    expect(report.details.get_by_role("button")).to_have_text(["node_a", "node_b"])
    report.details.get_by_role("button", name="node_b").click()
    report.keys("Enter")
    expect(report.selected).to_have_text("cudaGraphLaunch")
    report.keys("Enter")
    expect(report.selected).to_have_text("node_b")


def test_a_link_brings_a_tiny_and_distant_kernel_into_view(visit, make_page):
    report = visit(make_page(traces.Trace().call("cudaLaunchKernel", 0, 10_000).kernel("late", 900_000, 2)))
    report.click("API", 5000)
    report.keys("Enter")
    expect(report.selected).to_have_text("late")
    start, end = report.window()
    assert start < 900_000 < end and end - start < 1000


def test_the_timeline_by_keyboard(report):
    report.tab_to(report.timeline)
    for keys, name in [
        (["ArrowRight", "ArrowRight"], "scale"),
        (["End"], "blur"),
        (["ArrowDown", "ArrowDown"], "node_a"),
        (["Enter"], "cudaGraphLaunch"),
        (["Home"], "cudaMemcpyAsync"),
        (["ArrowUp", "ArrowUp"], "step"),
        (["ArrowDown"], "forward"),
    ]:
        report.keys(*keys)
        expect(report.selected).to_have_text(name)
    expect(report.page.locator("#spoken")).to_contain_text("forward. NVTX range")

    report.keys("Escape", "0", "+", "+", "d")
    expect(report.selected).to_have_count(0)
    assert report.window() == approx((437.5, 687.5), abs=1)
    report.keys("-", "a")
    assert report.window() == approx((187.5, 687.5), abs=1)
    report.keys("ArrowRight", "z")
    expect(report.selected).to_have_text("scale")
    assert report.window() == (90, 410)
    report.keys("Tab")
    expect(report.timeline).not_to_be_focused()


def test_overlapping_events_each_get_a_row(visit, make_page):
    trace = traces.Trace().kernel("second", 0, 80).kernel("first", 0, 100).kernel("third", 10, 95)
    report = visit(make_page(trace.kernel("after", 100, 20)))
    for time, row, name in [(50, 0, "first"), (50, 1, "second"), (50, 2, "third"), (110, 0, "after")]:
        report.click("Stream 7", time, row)
        expect(report.selected).to_have_text(name)


def test_a_range_before_the_first_call_can_be_reached(visit, make_page):
    report = visit(make_page(traces.Trace().range("load", 0, 300).call("cudaLaunchKernel", 500).kernel("k", 600, 400)))
    assert report.window() == (0, 1000)
    report.click("NVTX", 150)
    expect(report.selected).to_have_text("load")


def test_the_selection_scrolls_through_many_lanes(visit, make_page):
    trace = traces.Trace()
    for stream in range(1, 61):
        trace.call("cudaLaunchKernel", stream, 1).kernel(f"k{stream}", 100, 50, stream=stream)
    report = visit(make_page(trace))
    report.click("Stream 1", 120)
    calls = report.timeline.locator(".lane", has_text="API")
    expect(calls).not_to_be_in_viewport()
    report.keys("Enter")
    expect(calls).to_be_in_viewport()
    report.click("API", 60.5)
    expect(report.details.get_by_role("button")).to_have_text(["k60"])


def test_find_goes_from_match_to_match(report):
    box = report.page.get_by_role("searchbox", name="Find in the timeline")
    box.fill("node")
    expect(report.page.locator("#found")).to_have_text("2 found")
    assert report.pixels(*report.point("Stream 7", 330))[0][3] < 100
    for key, name in [("Enter", "node_a"), ("Enter", "node_b"), ("Enter", "node_a"), ("Shift+Enter", "node_b")]:
        box.press(key)
        expect(report.selected).to_have_text(name)
    box.fill("")
    assert report.pixels(*report.point("Stream 7", 330))[0][3] == 255


def test_an_aggregated_timeline_gives_the_option_that_restores_the_detail(visit, make_page, tmp_path):
    file = traces.crowded(50_500).write(tmp_path / "large.json")
    report = visit(make_page(file))
    notice = report.page.locator("#aggregated")
    expect(notice).to_contain_text("This timeline is aggregated. 101,000 events")
    expect(notice).to_contain_text("zoom in until at most 100,000")
    report.click("Stream 7", 300_000)
    expect(report.details).to_contain_text("Busy")

    report.keys(*"++++")
    expect(notice).to_contain_text("To see each of the 6,")
    report.button("Copy").click()
    expect(report.button("Copied")).to_be_visible()
    option = report.page.evaluate("() => navigator.clipboard.readText()")
    window = report.window()
    assert option == notice.locator("code").inner_text()
    assert times_in(option) == approx(window, abs=report.length() / 100)

    report = visit(make_page(file, *option.split()))
    expect(report.page.locator("#aggregated")).to_be_hidden()
    assert report.window() == approx(window, abs=report.length() / 50)
    report.timeline.press("End")
    report.keys("ArrowLeft", "Enter")
    expect(report.selected).to_have_text("cudaLaunchKernel")
