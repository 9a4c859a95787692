import pytest

from docs.generator.pages import REGION, filled
from docs.generator.regions import WRITERS
from tests.docs.pages import PAGES, name_of


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_what_is_generated_is_not_stale(page):
    text = page.read_text(encoding="utf-8")

    assert text == filled(text, WRITERS), "run `make docs`"


def test_each_reference_stands_once():
    texts = (page.read_text(encoding="utf-8") for page in PAGES)

    assert sorted(found[2] for text in texts for found in REGION.finditer(text)) == sorted(WRITERS)


def test_a_region_is_replaced_and_the_rest_kept():
    page = "Mine.\n<!-- make docs: a -->\n{}<!-- end -->\nMine too.\n"

    assert filled(page.format("old\n"), {"a": lambda: "new"}) == page.format("\nnew\n\n")
