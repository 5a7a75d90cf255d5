"""Draw docs/status.svg from the demo fleet: python docs/make_picture.py [OUTPUT]"""

import io
import sys
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI

from fmstart.cli import demo
from fmstart.status.views import screen
from fmstart.status.views.status import status_view

COLUMNS = 84
# rich's own template loads a font from the web.
TEMPLATE = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" xml:space="preserve" role="img">
<title>fmstart status on the demo fleet</title>
<style>
.{unique_id}-matrix {{
  font-family: Menlo, "DejaVu Sans Mono", Consolas, monospace; font-size: {char_height}px; white-space: pre;
}}
.{unique_id}-title {{ font-family: sans-serif; font-size: 18px; font-weight: bold; }}
{styles}
</style>
<defs>
{lines}
</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{backgrounds}
<g class="{unique_id}-matrix">
{matrix}
</g>
</g>
</svg>
"""


def main() -> None:
    if missing := demo.missing_tmux():
        sys.exit(missing)
    overview = demo.records()._replace(home="~/firstmate")
    console = Console(file=io.StringIO(), width=COLUMNS, record=True)
    console.print(screen.joined(screen.lines_of(status_view(overview), console)))
    picture = console.export_svg(
        title="fmstart status",
        theme=MONOKAI,
        code_format=TEMPLATE,
        font_aspect_ratio=0.602,
        unique_id="status",
    )
    target = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("status.svg")
    target.write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
