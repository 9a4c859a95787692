"""`make dashboards`"""

from grafana.generator import FOLDER, render

for name, text in render().items():
    (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")
    print(f"Wrote {FOLDER / name}")
