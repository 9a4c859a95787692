"""`make picture`: runs the demo, and saves one of its last screens as docs/demo.svg."""

import asyncio
import io
import logging
import re

from rich.console import Console
from rich.segment import Segment, Segments
from rich.terminal_theme import MONOKAI

from docs.generator.pages import DOCS
from inner_speech.cli.views.demo_screen import Screen
from inner_speech.sandbox.demo import Demo, stage

COLUMNS, ROWS, SECONDS = 100, 25, 30

# Rich's own template fetches a font.
_TEMPLATE = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">
<style>
.{unique_id}-matrix, .{unique_id}-title {{
  font-family: Menlo, Consolas, "DejaVu Sans Mono", monospace;
  font-size: {char_height}px;
}}
{styles}
</style>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def _console() -> Console:
    return Console(
        file=io.StringIO(), width=COLUMNS, height=ROWS, record=True, markup=False, highlight=False
    )


async def _last_screen(demo: Demo) -> list[list[Segment]]:
    """The rows of a terminal, at the last moment when the fleet was busy and a cue was in view."""
    console = _console()
    screen = Screen(console)
    running = asyncio.create_task(demo.run())
    chosen: list[list[Segment]] = []
    while not running.done():
        await asyncio.wait([running], timeout=0.1)
        if demo.elapsed < SECONDS - 1:
            # Off a terminal, figures are printed among the cues. Here the panel has them.
            screen._plain_figures_due = SECONDS
            screen.refresh(demo)
            scrolled = list(Segment.split_lines(console._record_buffer))
            rows = (scrolled + console.render_lines(screen._panel(demo)))[-ROWS:]
            if any(part.text == "  cue  " for row in rows for part in row):
                chosen = rows
    running.result()
    if not chosen:
        raise SystemExit("The demo showed no cue, so the picture is unchanged.")
    return chosen


def main() -> None:
    logging.disable(logging.ERROR)
    with stage(None, print) as ready:
        rows = asyncio.run(_last_screen(Demo(ready, 0, SECONDS)))
    console = _console()
    console.print(Segments(part for row in rows for part in (*row, Segment.line())))
    svg = console.export_svg(title="make demo", theme=MONOKAI, code_format=_TEMPLATE, unique_id="d")
    svg = re.sub(r' clip-path="[^"]*"', "", svg)
    (DOCS / "demo.svg").write_text(re.sub(r"\n\s+", "\n", svg), encoding="utf-8")


if __name__ == "__main__":
    main()
