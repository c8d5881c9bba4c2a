import shutil

import pytest

from dream.workflows.review.report import write_report
from tests.made_runs import made_run
from tests.report.pages import ROWS, SETTINGS


@pytest.fixture(scope="module")
def window():
    """Its first tab serves every test: a new one costs more than a test does."""
    program = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not program:
        pytest.skip("the report's browser tests need Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        no_network = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic", "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=program, args=no_network)
        context = browser.new_context(offline=True)
        context.set_default_timeout(60_000)
        context.new_page()
        yield context


@pytest.fixture
def open_address(window):
    """The first address opens in the first tab, and any other in a new one, as does a `script`.

    Any script error, blocked load, alert or further request fails the test.
    """
    first, free, problems = window.pages[0], window.pages[:1], []

    def answer(dialog):
        if dialog.type != "beforeunload":
            problems.append(dialog.message)
        dialog.accept()

    def opened(address, script=""):
        page = free.pop() if free and not script else window.new_page()
        if script:
            page.add_init_script(script)
        page.goto(address)
        return page

    listeners = {
        "weberror": lambda error: problems.append(error.error),
        "console": lambda message: problems.append(message.text),
        "request": lambda sent: sent.is_navigation_request() or problems.append(sent.url),
        "dialog": answer,
    }
    for event, listener in listeners.items():
        window.on(event, listener)
    size = first.viewport_size
    yield opened
    for page in window.pages[1:]:
        page.close()
    first.evaluate("localStorage.clear()")
    first.goto("about:blank")
    first.set_viewport_size(size)
    for event, listener in listeners.items():
        window.remove_listener(event, listener)
    assert not problems


@pytest.fixture
def open_report(open_address, tmp_path):
    def opened(rows=ROWS, settings=SETTINGS, prepare=None, name="run", script="", **options):
        run = made_run(tmp_path / name, rows, settings=settings, **options)
        if prepare:
            prepare(run)
        return open_address(write_report(run, run.summary(), settings).path.as_uri(), script=script)

    return opened
