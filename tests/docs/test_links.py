import re
from xml.etree import ElementTree

import pytest

from tests.docs.pages import PAGES, ROOT, anchors, links, name_of, spans


def broken(page):
    def leads_somewhere(link):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    ours = (link for link in links(page) if not link.startswith("https://"))
    return [link for link in ours if not leads_somewhere(link)]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert broken(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`, c\n\n[1](#a-b-c) [2](page.md#d) ![3](gone.svg)\n")

    assert broken(page) == ["page.md#d", "gone.svg"]


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES

    assert {f"docs/{name_of(page)}" for page in others} - {*links(readme)} == set()


def test_every_page_that_the_code_names_exists():
    ours = ("streams/**/*.py", "benchmarks/**/*.py", "grafana/**/*.*[ynl]", "docker-compose.yml")
    texts = (file.read_text(encoding="utf-8") for pattern in ours for file in ROOT.glob(pattern))
    named = {found for text in texts for found in re.findall(r"(docs/[\w/-]+\.md)#?([\w-]*)", text)}

    assert len(named) > 10
    for page, anchor in named:
        assert anchor in {"", *anchors(ROOT / page)}, page


def test_every_path_on_the_internals_page_exists():
    named = [span for span in spans(ROOT / "docs/internals.md") if re.fullmatch(r"\S+/\S*", span)]
    homes = ROOT, ROOT / "streams/inner_speech"

    assert len(named) > 30
    assert [path for path in named if not any((home / path).exists() for home in homes)] == []


def test_the_picture_is_small_and_fetches_nothing():
    text = (ROOT / "docs/demo.svg").read_text(encoding="utf-8")
    words = "".join(ElementTree.fromstring(text).itertext()).replace("\xa0", " ")

    assert "Silence rate" in words
    assert len(text) < 40_000
    assert not re.search(r"url\(|href|@import|@font-face|<script", text)
