"""`make docs`"""

from docs.generator.pages import DOCS, filled
from docs.generator.regions import WRITERS

for page in sorted(DOCS.rglob("*.md")):
    before = page.read_text(encoding="utf-8")
    if (after := filled(before, WRITERS)) != before:
        page.write_text(after, encoding="utf-8")
        print(f"Wrote docs/{page.relative_to(DOCS)}")
