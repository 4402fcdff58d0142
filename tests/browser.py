"""A real browser for the tests of reports."""

import shutil

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def chromium():
    """Playwright keeps an event loop running in the main thread, so the browser ends with each test module."""
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not path:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        yield browser
        browser.close()


@pytest.fixture
def page(chromium):
    """A Playwright page. The test fails if a script raises, a dialog opens or the page asks for the network,
    and if the page that it ends on would scroll sideways on a phone.
    """
    context = chromium.new_context(viewport={"width": 1280, "height": 900}, offline=True)
    opened, faults = context.new_page(), []
    opened.on("pageerror", lambda error: faults.append(str(error)))
    opened.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
    opened.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    opened.on("request", lambda request: faults.append(request.url) if request.url.startswith("http") else None)
    yield opened
    opened.set_viewport_size({"width": 360, "height": 800})
    if (width := opened.evaluate("document.documentElement.scrollWidth")) > 360:
        faults.append(f"{width} pixels wide")
    context.close()
    assert not faults
