import pytest

from tests.needs import require_program
from tests.reports.standings import write


@pytest.fixture(scope="session")
def chromium():
    return require_program("chromium", "chromium")


@pytest.fixture(scope="module")
def browser(chromium):
    """For one module only: while Playwright lives, its event loop holds the thread."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A tab in which a script's error, an alert, or a request for a second file fails the test."""
    faults, requests = [], set()
    with browser.new_page() as tab:
        tab.on("pageerror", faults.append)
        tab.on("console", faults.append)
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.on("request", lambda request: requests.add(request.url.partition("#")[0]))
        yield tab
    assert faults == []
    assert len(requests) == 1


@pytest.fixture
def show(page, tmp_path):
    def write_and_open(standings, **options):
        page.goto((write(tmp_path, standings, **options) / "report.html").as_uri())

    return write_and_open
