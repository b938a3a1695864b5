"""How soon the calculator's page answers, in Chromium with an empty cache."""

import argparse
import gzip
import mimetypes
import shutil
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, sync_playwright

PAGE = "play/calculator.html"
LINK = "#service=api&workers=3&pool=asyncpg&format=1"
SLOW_4G = {"latency": 150, "downloadThroughput": 1.6e6 / 8, "uploadThroughput": 750e3 / 8}
RUNS = 3

ANSWERED = "document.querySelector('#calculator[aria-busy=false]') && performance.now()"
RAISE_WORKERS = """async () => {
    const began = performance.now(), root = document.querySelector('#calculator');
    root.querySelector('[aria-label="Raise workers"]').click();
    while (root.ariaBusy === 'true') await new Promise(done => setTimeout(done));
    return performance.now() - began;
}"""


@cache
def zipped(file: Path) -> bytes:
    return gzip.compress(file.read_bytes(), 6)


def serve(site: Path) -> ThreadingHTTPServer:
    class Zipping(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            file = (site / self.path.partition("?")[0].lstrip("/")).resolve()
            if not (file.is_relative_to(site) and file.is_file()):
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", mimetypes.guess_type(file)[0] or "text/plain")
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(zipped(file))

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Zipping)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def open_page(browser: Browser, url: str, is_slow: bool) -> tuple[float, float]:
    """Milliseconds to the first answer, and for a change once Python is running."""
    with browser.new_context(viewport={"width": 390, "height": 844}) as context:
        page = context.new_page()
        if is_slow:
            tools = context.new_cdp_session(page)
            tools.send("Network.enable")
            tools.send("Network.emulateNetworkConditions", {"offline": False, **SLOW_4G})
        page.goto(url, wait_until="commit")
        first = page.wait_for_function(ANSWERED).json_value()
        page.evaluate(RAISE_WORKERS)
        return first, page.evaluate(RAISE_WORKERS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("site", nargs="?", type=Path, default=Path("_build/html"))
    site = parser.parse_args().site.resolve()
    if not (site / PAGE).is_file():
        parser.error(f"There is no {site / PAGE}: run `make book`")
    for file in sorted((site / "_static/calculator").glob("*.*s")):
        print(f"{file.name:16} {len(zipped(file)) / 1000:6.1f} kB gzipped")
    served = f"http://127.0.0.1:{serve(site).server_port}/{PAGE}"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for way, url in {"slow 4G": served, "disk": (site / PAGE).as_uri()}.items():
            for what, link in {"example": "", "shared link": LINK}.items():
                runs = [open_page(browser, url + link, url == served) for _ in range(RUNS)]
                first, change = map(median, zip(*runs, strict=True))
                print(f"{way}, {what}: first answer {first:.0f} ms, a change {change:.0f} ms")


if __name__ == "__main__":
    main()
