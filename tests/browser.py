"""A page in headless Chromium that can reach only local files and loopback."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def _launched():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with (
        playwright.sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium, args=QUIET) as launched,
    ):
        yield launched


def _new_page(launched):
    opened = launched.new_page(viewport={"width": 1280, "height": 900})
    opened.outside, opened.errors = [], []

    def block(route):
        opened.outside.append(route.request.url)
        route.abort()

    opened.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), block)
    opened.on("pageerror", lambda error: opened.errors.append(str(error)))
    return opened


@pytest.fixture
def page():
    """A Playwright page; `outside` lists the requests that were blocked, `errors` script errors."""
    with _launched() as launched:
        yield _new_page(launched)


@pytest.fixture(scope="module")
def browser():
    """One for all of a module's tests. While it is open, their thread can start no event loop."""
    with _launched() as launched:
        yield launched


@pytest.fixture
def tab(browser):
    """As `page`, in the module's `browser`."""
    with _new_page(browser) as opened:
        yield opened
