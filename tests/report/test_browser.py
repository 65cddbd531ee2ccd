import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
def test_the_page_sorts_filters_and_opens_a_proof(awkward_run):
    address, requests, problems = (awkward_run / "report.html").as_uri(), [], []
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.goto(address)
        table = page.locator("section", has=page.get_by_role("heading", name="Gaps")).locator("details.table").first

        def column(number):
            return table.locator(f"tbody tr:visible td:nth-child({number})").all_inner_texts()

        sizes = sorted(map(int, column(2)))
        assert sizes[0] < sizes[-1]
        for expected in (sizes[::-1], sizes):
            table.get_by_role("button", name="facts").click()
            assert list(map(int, column(2))) == expected
        table.get_by_role("searchbox").fill("ALERT")
        assert [text.removesuffix(" †") for text in column(1)] == ["<script>alert(1)</script>"]
        fact = (
            page.locator("section", has=page.get_by_role("heading", name="Missed deductions"))
            .locator("td details")
            .first
        )
        assert not fact.locator("pre").is_visible()
        fact.locator("summary").click()
        assert "[observed]" in fact.locator("pre").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert (requests, problems) == ([address], [])
