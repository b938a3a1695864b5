"""The built site in real Chromium, served under a sub-path as GitHub Pages serves it."""

import os
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[2]
SUB_PATH = "/some/sub-path/"
CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")


class UnderSubPath(SimpleHTTPRequestHandler):
    def send_head(self):
        if not self.path.startswith(SUB_PATH):
            return self.send_error(404)
        return super().send_head()

    def translate_path(self, path):
        return super().translate_path(path.removeprefix(SUB_PATH[:-1]))

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # a page asks for dozens of files at once

    def handle_error(self, *_):
        """A page that closes hangs up on its downloads. Any other fault shows in the browser."""


@pytest.fixture(scope="session")
def site():
    """The site's folder: _build/html, or what UNDERLOAD_SITE names, such as a preview."""
    folder = Path(os.environ.get("UNDERLOAD_SITE") or ROOT / "_build" / "html").resolve()
    if not (folder / "_static").is_dir():
        pytest.skip(f"There is no built site in {folder}: run `make book`")
    return folder


@pytest.fixture(scope="session")
def site_url(site):
    with Server(("127.0.0.1", 0), partial(UnderSubPath, directory=site)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        server.shutdown()


# Not for the session: while Playwright is open, no other test can call asyncio.run().
@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if program is None:
        pytest.skip(f"Chromium is not installed: none of {', '.join(CHROMIUM_NAMES)} is on PATH")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program)
        yield chromium
        chromium.close()


@pytest.fixture
def visit(site_url, browser):
    """Opens a page, by its path in the site or its whole URL, as a new reader.

    The test fails on a script error, a missing file or a request to another host. Further
    keywords go to Playwright's `new_context`: `has_touch=True`, `java_script_enabled=False`.
    """
    contexts, faults = [], []
    elsewhere = re.compile(f"^(?!{re.escape(site_url.removesuffix(SUB_PATH))}/)")

    def refuse(route):
        faults.append(f"a request to another host: {route.request.url}")
        route.abort()

    def note_error(message):
        if message.type == "error":
            faults.append(f"an error in the console: {message.text} ({message.location['url']})")

    def note_exception(event):
        faults.append(f"a script error: {event.error} ({event.page and event.page.url})")

    def visit(path, width=1280, height=800, dark=False, **options):
        context = browser.new_context(
            base_url=site_url,
            viewport={"width": width, "height": height},
            color_scheme="dark" if dark else "light",
            **options,
        )
        contexts.append(context)
        context.route(elsewhere, refuse)
        context.on("console", note_error)
        context.on("weberror", note_exception)
        page = context.new_page()
        assert page.goto(path).ok, f"{path} is not in the site"
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def accessibility_findings():
    """What axe finds serious or critical in a page's content as it stands, a line for each."""
    axe = Axe()

    def accessibility_findings(page, within="article.bd-article", **options):
        # Its preloading asks for imported stylesheets at the wrong address.
        options |= {"resultTypes": ["violations"], "preload": False}
        return [
            f"{finding['id']} at {node['target']}: {node.get('failureSummary', finding['help'])}"
            for finding in axe.run(page, within, options).response["violations"]
            for node in finding["nodes"]
            if node["impact"] in ("serious", "critical")
        ]

    return accessibility_findings
