import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

import neurosym
from neurosym.studies.compare.report.summary import best_model

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


@pytest.fixture(params=[390, 1280])
def page(browser, awkward_run, request):
    """It asks for nothing else, reports no problem, and never grows wider than the screen."""
    address, requests, problems = (awkward_run / "report.html").as_uri(), [], []
    with browser.new_page(viewport={"width": request.param, "height": 500}) as page:
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.goto(address)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= request.param
    assert (requests, problems) == ([address], [])


def opened(page, title):
    page.get_by_role("heading", name=title).click()
    return page.locator("section", has=page.get_by_role("heading", name=title))


def test_a_table_sorts_by_a_count_and_by_the_gap(page):
    table = opened(page, "Gaps").locator("details.table").first

    def column(selector):
        return list(map(float, table.locator(f"tbody td:{selector}").all_inner_texts()))

    sizes, gaps = sorted(column("nth-child(2)")), sorted(column("nth-last-child(2) b"))
    assert sizes[0] < sizes[-1] and gaps[0] < gaps[-1]
    for expected in (sizes[::-1], sizes):
        table.get_by_role("button", name="facts").click()
        assert column("nth-child(2)") == expected
    table.get_by_role("button", name="gap of atte").click()
    assert column("nth-last-child(2) b") == gaps[::-1]


def test_the_open_list_is_of_the_leading_model_and_stays_readable(page, awkward_run):
    table = opened(page, "Missed deductions").locator("details.table[open]")
    assert table.locator("summary").first.inner_text().startswith(best_model(neurosym.Run.load(awkward_run)) + ":")
    fact, box = table.locator("td details").first, table.locator(".scroll")
    fact.locator("summary").click()
    assert re.match(
        r"By the rules, this fact is (true|false)\.\n.*\[observed\]", fact.locator("pre").inner_text(), re.S
    )
    assert fact.locator("pre").evaluate("pre => pre.scrollWidth <= pre.clientWidth")
    box.evaluate("box => box.scrollTo(1000, 1000)")
    assert box.evaluate("box => box.scrollTop") > 0
    for cell, side in ((table.locator("th").last, "y"), (table.locator("tbody td:first-child").last, "x")):
        assert cell.bounding_box()[side] == pytest.approx(box.bounding_box()[side], abs=1)
    table.get_by_role("button", name="score").click()
    assert box.evaluate("box => box.scrollTop") == 0


def test_the_search_counts_what_the_lists_leave_out(page, awkward_run):
    right = neurosym.Run.load(awkward_run).beyond_logic
    expected = right[["subject", "relation", "object"]].eq("50%_#").any(axis=1).sum()
    search, section = (
        page.get_by_role("searchbox"),
        page.locator("section", has=page.locator("h2", has_text="Beyond logic")),
    )
    search.fill("50%/#")
    beyond = [int(text.split()[0]) for text in section.locator(".unlisted:visible").all_inner_texts()]
    assert beyond
    assert section.locator("tbody tr:visible").count() + sum(beyond) == expected
    every = [int(text.split()[0]) for text in page.locator(".unlisted:visible").all_inner_texts()]
    assert page.locator("output").inner_text().startswith(f"{page.locator('tbody tr:visible').count() + sum(every)} ")
    search.fill("no such thing anywhere")
    assert page.locator("output").inner_text().startswith("Nothing")
    search.fill("")
    assert page.locator(".section[open]").count() == 1


def test_the_text_of_a_chart_can_be_read(page):
    chart = opened(page, "Gaps").locator("svg")
    assert min(text.bounding_box()["height"] for text in chart.locator("text").all()) >= 10
