"""Reports as Chromium shows them: on a desk, on a phone and on paper."""

import os
import re
import shutil
import zlib
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import twin
from tests.helpers import write

A4_PX = 688  # between the page's margins
# For each figure: its marks, and those that are cut off or lie under the legend
FIGURES = """() => [...document.querySelectorAll("figure")].map(figure => {
  const box = element => element?.getBoundingClientRect(), plot = box(figure.querySelector(".plot"));
  const legend = box(figure.querySelector(".legend .bg")), area = box(figure.querySelector(".nsewdrag"));
  const holds = (outer, x, y) => outer && outer.left <= x && x <= outer.right && outer.top <= y && y <= outer.bottom;
  const points = [...figure.querySelectorAll(".cartesianlayer .scatterlayer .point")].map(box);
  const centres = points.map(point => [point.x + point.width / 2, point.y + point.height / 2]);
  const right = Math.min(document.body.getBoundingClientRect().right + 1, plot.right);
  return {
    caption: figure.querySelector("span").textContent,
    context: figure.querySelector("small").textContent,
    marks: figure.querySelectorAll(".cartesianlayer :is(.point, .js-line, .hm image)").length,
    lost: centres.filter(([x, y]) => !holds(plot, x, y) || x > right || holds(legend, x, y)).length,
    covers: Boolean(legend) && legend.bottom > area.top + 1 || area.right > right,
    width: area.width,
    legend: [...figure.querySelectorAll(".legendtext")].map(text => text.textContent),
    ticks: [...figure.querySelectorAll(".xtick text, .xtitle, .ytitle")].map(text => text.textContent),
  };
})"""


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def browse(browser):
    """Opens a folder's report, which must raise no error and ask for nothing else."""
    troubles = []

    def opened(folder, width=1280, **context):
        page = browser.new_context(viewport={"width": width, "height": 900}, **context).new_page()
        url = (Path(folder) / "report.html").absolute().as_uri()
        page.on("pageerror", troubles.append)
        page.on("request", lambda sent: sent.url.startswith((url, "data:", "blob:")) or troubles.append(sent.url))
        page.goto(url)
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert troubles == []


def assert_all_visible(figures, least_width):
    assert len(figures) > 1 and all(figure["marks"] for figure in figures)
    assert [each["caption"] for each in figures if each["lost"] or each["covers"] or each["width"] < least_width] == []


def test_a_condition_is_chosen_everywhere_and_names_stay_text(service, browse):
    page, names = browse(service.folder), []
    for index in (0, 1):
        (condition,) = page.locator("select").first.select_option(index=index)
        figures = page.evaluate(FIGURES)
        assert_all_visible(figures, 300)
        assert {figure["context"] for figure in figures} == {f"Condition: {condition}. Baseline: plain/lru."}
        (typical,) = (figure["caption"] for figure in figures if figure["caption"].startswith("A typical session"))
        assert condition in typical
        with page.expect_download() as saving:
            page.locator("figcaption button").first.click()
        names.append(saving.value.suggested_filename)
        drawing = saving.value.path().read_text()
        assert "Difference in engagement" in drawing and "plain/lru" in drawing and "<img" not in drawing
        assert ("Condition: mobile" in drawing) == (index == 0)
    assert len(set(names)) == 2 and any("<img src=x" in name for figure in figures for name in figure["legend"])
    assert page.locator("img, a").count() == 0


def test_every_point_stays_visible_after_a_resize(service, browse):
    page = browse(service.folder)
    wide = page.evaluate(FIGURES)
    for width, least in ((390, 170), (1280, 300)):
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_function("() => drawnWidth === document.body.clientWidth")
        assert_all_visible(page.evaluate(FIGURES), least)
    assert page.evaluate(FIGURES) == wide


def test_a_pdf_has_every_point_column_and_folded_note(run, browse):
    sweep = {"network.scale": [0.5, 0.7, 1, 1.5, 2, 3, 4], "player.abr": ["throughput", "bola", "bba"]}
    page = browse(run(sweep=sweep).folder)
    assert page.locator("details:not([open])").count()
    on_screen = page.evaluate(FIGURES)
    # What is printed is the page as its own `beforeprint` leaves it, under the styles for print.
    page.evaluate(f"""addEventListener("beforeprint", () => window.printed = ({FIGURES})())""")
    pdf = page.pdf(format="A4")
    assert_all_visible(printed := page.evaluate("printed"), 400)
    assert [each["marks"] for each in printed] == [each["marks"] for each in on_screen]
    assert max(each["width"] for each in printed) < A4_PX and not page.locator("details:not([open])").count()
    streams = (zlib.decompress(found) for found in re.findall(rb"stream\n(x\x9c.*?)\nendstream", pdf, re.S))
    assert sum(map(len, streams)) > 100_000
    page.emulate_media(media="print")
    page.evaluate("""dispatchEvent(new Event("beforeprint"))""")
    assert max(table.bounding_box()["width"] for table in page.locator("table").all()) <= A4_PX


def test_a_phone_scrolls_the_page_and_shows_where_a_table_goes_on(run, browse):
    folder = run(sweep={"player.abr": ["throughput", "bola"]}).folder
    page = browse(folder, 390, has_touch=True, is_mobile=True, color_scheme="dark")
    assert_all_visible(page.evaluate(FIGURES), 200)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390 and page.locator(".hint").first.is_visible()
    plot = page.locator(".plot").first
    plot.scroll_into_view_if_needed()
    box, before = plot.bounding_box(), page.evaluate("scrollY")
    touches = page.context.new_cdp_session(page)
    for kind, up in (("touchStart", 0), ("touchMove", 40), ("touchMove", 80), ("touchEnd", None)):
        points = [] if up is None else [{"x": 200, "y": box["y"] + box["height"] / 2 - up}]
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function(f"() => scrollY > {before}")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 20, 20)"


def test_a_miss_ratio_curve_has_sizes_as_the_text_does(browse):
    write("log.csv", "time,url,bytes\n" + "".join(f"{at},/{at * at % 97},100000000\n" for at in range(3000)))
    twin.cache("log.csv", "lru,fifo", "5%,1GB", out="replay")
    figures = browse("replay").evaluate(FIGURES)
    assert_all_visible(figures, 300)
    assert figures[0]["ticks"] == [
        "5%245 MB in all",
        "1GB",
        "Capacity of each cache",
        "Bytes missed, share of all bytes",
    ]
