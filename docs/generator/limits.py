"""The limits: words from limits.toml, and figures from the constants that it names."""

import re
import tomllib
from pathlib import Path
from pkgutil import resolve_name

from docs.generator.pages import table

_CONSTANT = re.compile(r"\{([\w.]+):(\w+)\}")


def _figure(found: re.Match[str]) -> str:
    value = resolve_name(f"inner_speech.{found[1]}:{found[2]}")
    if not found[2].endswith("_BYTES"):
        return f"{value:,g}" if isinstance(value, float) else f"{value:,}"
    return f"{value / 2**20:g} MiB" if value >= 2**20 else f"{value / 2**10:g} KiB"


def reference() -> str:
    groups = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    parts = []
    for heading, limits in groups.items():
        rows = ((what, *cells) for what, cells in limits.items())
        parts += [f"## {heading}", table(("What", "At most", "Past it"), rows)]
    return _CONSTANT.sub(_figure, "\n\n".join(parts))
