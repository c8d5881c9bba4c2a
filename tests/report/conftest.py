import shutil

import pytest

from dream.workflows.review.report import write_report
from tests.made_runs import made_run
from tests.report.pages import ROWS, SETTINGS


@pytest.fixture(scope="module")
def browser():
    program = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not program:
        pytest.skip("the report's browser tests need Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        no_network = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-quic", "--disable-gpu"]
        yield playwright.chromium.launch(executable_path=program, args=no_network)


@pytest.fixture
def open_address(browser):
    """Any script error, blocked load, alert or further request fails the test.

    The tabs of one `person` share a browser's storage.
    """
    contexts, problems = {}, []

    def answer(dialog):
        if dialog.type != "beforeunload":
            problems.append(dialog.message)
        dialog.accept()

    def opened(address, person="me", script=""):
        if person not in contexts:
            contexts[person] = browser.new_context(offline=True)
            contexts[person].set_default_timeout(60_000)
        page = contexts[person].new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        page.on("dialog", answer)
        page.on("request", lambda sent: sent.is_navigation_request() or problems.append(sent.url))
        if script:
            page.add_init_script(script)
        page.goto(address)
        return page

    yield opened
    for context in contexts.values():
        context.close()
    assert not problems


@pytest.fixture
def open_report(open_address, tmp_path):
    def opened(rows=ROWS, settings=SETTINGS, prepare=None, name="run", script="", **options):
        run = made_run(tmp_path / name, rows, settings=settings, **options)
        if prepare:
            prepare(run)
        return open_address(write_report(run, run.summary(), settings).path.as_uri(), script=script)

    return opened
