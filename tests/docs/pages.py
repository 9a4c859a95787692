"""The manual as a Markdown reader sees it: its blocks, code spans, tables, links and headings.

Each shell and Python block is run, and TOML, JSON and YAML go to their real readers. A `console`
block must print all that it shows. A comment on the line above a block says more:

    <!-- prints: TEXT -->      it must print that
    <!-- serves: PORT -->      it is started once, and serves the other blocks on that port
    <!-- run by: FILE -->      that test runs its commands, so they are only parsed here
    <!-- not run: REASON -->   no test can run it
"""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_MARK = re.compile(r"<!-- (not run|run by|prints|serves): (\S.*) -->")


def name_of(page):
    return f"reference/{page.name}" if page.parent.name == "reference" else page.name


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    text: str
    mark: dict[str, str]
    """What the comment on the line above says."""

    def __str__(self):
        return f"{name_of(self.page)}:{self.line}"

    @property
    def script(self):
        """A console block's commands, or all of any other."""
        if self.language != "console":
            return self.text
        return "\n".join(line[2:] for line in self.text.splitlines() if line.startswith("$ "))

    @property
    def shown(self):
        """The output that the page promises."""
        if self.language != "console":
            return self.mark.get("prints", "")
        return "\n".join(line for line in self.text.splitlines() if not line.startswith("$ "))


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    lines = ["", *page.read_text(encoding="utf-8").splitlines()]
    for token in tokens(page):
        if token.type in ("fence", "code_block"):
            found = _MARK.fullmatch(lines[token.map[0]].strip())
            mark = {found[1]: found[2]} if found else {}
            yield Block(page, token.map[0] + 1, token.info.strip(), token.content, mark)


def _inline(page, *kinds):
    return [part for token in tokens(page) for part in token.children or () if part.type in kinds]


def spans(page):
    return [part.content for part in _inline(page, "code_inline")]


def links(page):
    parts = _inline(page, "link_open", "image")
    return [part.attrs.get("href") or part.attrs.get("src", "") for part in parts]


def table(page, headings):
    """The table that starts with these headings, by each name in its first column."""
    _, found, rest = page.read_text(encoding="utf-8").partition(f"\n| {headings} |")
    assert found, f"{name_of(page)} has no such table"
    lines = rest.partition("\n\n")[0].splitlines()[2:]
    rows = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines)
    return {name.strip("`"): cells for first, *cells in rows for name in first.split(", ")}


def anchors(page):
    """As GitHub makes them. It would number a repeated heading; link to none of those."""
    found = tokens(page)
    titles = (found[n + 1] for n, token in enumerate(found) if token.type == "heading_open")
    texts = ("".join(part.content for part in title.children) for title in titles)
    return {re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-") for text in texts}


BLOCKS = [block for page in PAGES for block in blocks(page)]


def written_in(*languages):
    ours = (one for one in BLOCKS if not one.mark.keys() & {"not run", "run by"})
    return [one for one in ours if one.language in languages]
