"""Draw the README's picture from a real run.

underload run too-many-connections --record run.json
python docs/picture.py run.json docs/run.svg
"""

import argparse
import io
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from underload.errors import UnderloadError
from underload.record import Record
from underload.report import terminal

# The report names its own colours, so the theme's sixteen are never used.
THEME = TerminalTheme((22, 27, 34), (230, 237, 243), [(230, 237, 243)] * 8)

# rich's own template fetches a font. Each piece of text has a set length, so any monospace fits.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" role="img" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix, .{unique_id}-title {{
  font-family: ui-monospace, SFMono-Regular, Menlo, Consolas, "DejaVu Sans Mono", monospace;
  font-size: {char_height}px;
}}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def picture(record: Record) -> str:
    console = Console(file=io.StringIO(), width=terminal.WIDTH, record=True)
    console.print(Text.assemble(("$ ", "dim"), f"underload run {record.lab}"))
    terminal.show(record, console)
    return console.export_svg(title="", theme=THEME, code_format=TEMPLATE, unique_id="run")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Draw a run's terminal report as SVG.")
    parser.add_argument("record", type=Path)
    parser.add_argument("svg", type=Path)
    arguments = parser.parse_args()
    try:
        arguments.svg.write_text(picture(Record.read(arguments.record)), encoding="utf-8")
    except (UnderloadError, OSError) as error:
        parser.error(str(error))
