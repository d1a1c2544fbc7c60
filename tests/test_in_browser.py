"""The report and the pictures in Chromium, Graphviz and Mermaid."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pictured import CREDIT, ENSEMBLE, LOANS, MARKUP, marked_up
from random_models import bushy_model, random_model

import treec

if not os.environ.get("TREEC_TEST_BROWSER"):
    pytest.skip("needs Chromium, Graphviz and Mermaid: run .ci/browser", allow_module_level=True)

from playwright.sync_api import sync_playwright

PACKAGES = Path(__file__).parent / "browser" / "node_modules"
MODELS = [treec.load(LOANS), treec.Model(bushy_model(500)), *(treec.Model(random_model(n)) for n in range(8))]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file. The test fails on any console message, dialog or other request."""
    page, path, events = browser.new_page(offline=True), tmp_path / "page.html", []
    for name in ("console", "pageerror", "dialog"):
        page.on(name, lambda event: events.append(event))
    page.on("request", lambda request: request.url == path.as_uri() or events.append(request))

    def open_page(html):
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        return page

    open_page.events = events
    yield open_page
    page.close()
    assert not events


def test_the_watch_sees_errors_and_requests(visit):
    visit('<img src="absent.png"><script>absent()</script>')
    assert {type(event).__name__ for event in visit.events} == {"ConsoleMessage", "Error", "Request"}
    visit.events.clear()


def column(page, place):
    return page.locator(f".rules tbody tr:visible td:nth-child({place})").all_inner_texts()


def test_folding(visit):
    page = visit(treec.report(LOANS, CREDIT).html)
    shown = page.locator(".branches tbody tr:visible")
    assert shown.count() == 14
    inner, outer = (page.locator(".branches button", has_text=text) for text in ("savings_status", "> 24"))
    for button, n_rows in ((inner, 12), (outer, 10), (outer, 12)):  # the inner fold is remembered
        button.click()
        assert shown.count() == n_rows
    page.click("text=Fold all")
    assert shown.count() == 3
    page.click("text=Open all")
    assert shown.count() == 14


def test_sorting_finding_and_sql(visit):
    page = visit(treec.report(LOANS, CREDIT).html)
    sizes = treec.load(LOANS).apply(CREDIT).value_counts()
    for order in (sorted(sizes, reverse=True), sorted(sizes)):
        page.click(".rules th >> text=Rows")
        assert list(map(int, column(page, 4))) == order
    assert column(page, 1)[-1] == sizes.index[0]
    page.click(".rules th >> text=Rule")
    assert column(page, 1)[:3] == ["long_and_large", "R1", "R2"]

    page.fill("#rules input", "TOO LARGE")
    assert (column(page, 1), page.inner_text("#rules output")) == (["long_and_large"], "1 of 8 rules")
    page.click(".branches a >> text=R4")
    page.click(".chosen summary")
    assert "<= 47" in page.inner_text(".chosen pre")


def test_500_rules(visit):
    page = visit(treec.report(MODELS[1]).html)
    shown = page.locator(".branches tbody tr:visible")
    assert shown.count() < 40
    page.click("text=Open all")
    assert shown.locator("a").count() == 500
    sizes = list(map(int, column(page, 4)))
    assert sizes == sorted(sizes, reverse=True)


def test_the_page_fits_the_window(visit):
    for model in (MODELS[0], *MODELS[2:5], treec.parse(ENSEMBLE)):
        page = visit(treec.report(model).html)
        for width in (390, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_report_works_in_a_notebooks_frame(visit):
    frame = visit(treec.report(LOANS)._repr_html_()).frames[1]
    frame.click("nav >> text=Every branch")
    frame.click("text=Fold all")
    assert frame.locator(".branches tbody tr:visible").count() == 3


def test_markup_stays_text_in_the_report(visit):
    for text in MARKUP[:8]:
        page = visit(treec.report(marked_up(text)).html)
        assert page.title() == page.inner_text("h1") == page.inner_text(".rules .decision") == text
        assert page.locator("script").count() == 1


_CLASHES = """() => {
  const frame = (element) => element.getBoundingClientRect().toJSON();
  const inside = (a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom;
  const page = frame(document.querySelector("svg")), groups = [...document.querySelectorAll("g[class]")];
  const frames = groups.map(frame);
  return [
    ...[...document.querySelectorAll(".card text")].filter(
      (text) => !inside(frame(text), frame(text.parentElement.firstElementChild))),
    ...groups.filter(
      (_, at) => !inside(frames[at], page) || frames.some((b, i) => i < at && meet(frames[at], b))),
  ].map((element) => element.textContent);
}"""


@pytest.mark.parametrize("direction", ["down", "right"])
def test_svg_text_stays_in_its_place(visit, direction):
    for model in [*MODELS, marked_up("WWW MMM " * 9), marked_up("x" * 300)]:
        page = visit('<meta charset="utf-8">' + treec.show(model, "all", direction=direction).svg)
        assert page.evaluate(_CLASHES) == []


def graphviz(picture):
    """The text of each box, then of each branch."""
    drawn = subprocess.run(["dot", "-Tsvg"], input=picture.dot.encode(), capture_output=True, check=True)
    assert not drawn.stderr
    groups = list(ElementTree.fromstring(drawn.stdout).iterfind(".//{*}g"))
    return [
        ["".join(text.text for text in g.iterfind("{*}text")) for g in groups if g.get("class") == kind]
        for kind in ("node", "edge")
    ]


_DRAW = """async (source) => {
  document.body.innerHTML = (await mermaid.render("drawn", source)).svg;
  const texts = (query) => [...document.querySelectorAll(query)].map((group) => group.textContent);
  return [texts("g.node"), texts("g.edgeLabel")];
}"""


@pytest.fixture(params=["graphviz", "mermaid", "mermaid-11"])
def draw(request, visit):
    if request.param == "graphviz":
        return graphviz
    page = visit('<!doctype html><meta charset="utf-8">')
    page.add_script_tag(path=PACKAGES / request.param / "dist" / "mermaid.min.js")
    return lambda picture: page.evaluate(_DRAW, picture.mermaid)


def ink(text):
    """Each program breaks lines in its own way."""
    return re.sub("[\\s\u200b]", "", text)


def test_other_programs_draw_every_box_with_markup_as_text(draw):
    for picture in map(treec.show, MODELS[:6]):
        boxes, branches = draw(picture)
        assert len(boxes) == len(picture.outline.boxes) == len(branches) + 1
    for text in MARKUP:
        boxes, branches = draw(treec.show(marked_up(text)))
        assert ink(f"{text} {text} · 4 rows 25% plain · 75% {text} {text}") in map(ink, boxes)
        assert ink(text) in map(ink, branches)
