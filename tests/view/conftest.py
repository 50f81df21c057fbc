import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import unavailable
from tests.view.served import serving

# The page asks once a second, and the tests would spend most of their time waiting for that.
HURRY = """{
  const wait = setTimeout;
  window.setTimeout = (work, millis) => wait(work, millis === 1000 ? 250 : millis);
}"""

expect.set_options(timeout=90_000)


@pytest.fixture
def served():
    with serving() as served:
        yield served


@pytest.fixture(scope="module")  # Playwright's event loop would be in the way of other modules
def browser():
    if not (program := shutil.which("chromium")):
        unavailable("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens an address. Fails the test on a script error, a dialog, or a request elsewhere."""
    faults, context = [], browser.new_context(timezone_id="UTC")
    context.set_default_timeout(90_000)
    context.add_init_script(HURRY)

    def visit(address, query="", width=1440):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(f"{address}/?{query}")
        return page

    yield visit
    context.close()
    assert faults == []


@pytest.fixture
def page(visit, served):
    return visit(served.address)
