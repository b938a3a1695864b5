"""Build one page of the book into a folder of its own. The page need not be in the contents."""

import argparse
import os
import sys
from pathlib import Path

from jupyter_book.sphinx import build_sphinx

ROOT = Path(__file__).resolve().parents[1]
BOOK = ROOT / "book"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path, help="such as book/pool/too-many-connections.md")
    parser.add_argument("out", type=Path, help="receives html/ and the page's cached outputs")
    arguments = parser.parse_args()
    page, html = arguments.page.resolve(), arguments.out.resolve() / "html"
    if not (page.is_file() and page.is_relative_to(BOOK)):
        parser.error(f"{arguments.page} is not a file in {BOOK}")
    source = page.relative_to(BOOK)

    # The same surroundings as `make book` gives a cell.
    os.environ.setdefault("UNDERLOAD_RECORDS", str(ROOT / "_build" / "records"))
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))

    failed = build_sphinx(
        BOOK,
        html,
        path_config=ROOT / "_config.yml",
        noconfig=True,
        use_external_toc=False,
        confoverrides={
            "root_doc": source.with_suffix("").as_posix(),
            "include_patterns": [source.as_posix()],
            # The pages that it links to are not built.
            "suppress_warnings": ["myst.domains", "myst.xref_missing", "ref.doc", "ref.ref"],
            "latex_individualpages": False,
        },
        freshenv=True,
        warningiserror=True,
        keep_going=True,
        quiet=True,
    )
    if failed:
        return 1
    print(html / source.with_suffix(".html"))
    return 0


if __name__ == "__main__":
    sys.exit(main())
