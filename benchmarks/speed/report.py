"""The table of results, in Markdown that also reads well on a terminal."""

import operator
import os
import platform
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

import psutil

from inner_speech.sandbox.jars import KAFKA_VERSION

_TESTS: Final = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


@dataclass
class Report:
    rows: list[tuple[str, str, str, str]] = field(default_factory=list)
    broken: bool = False
    """Something was wrong, and not merely slow."""

    def note(self, name: str, figure: str) -> None:
        self.rows.append((name, figure, "", ""))

    def judge(
        self, name: str, value: float, test: str, bound: float, unit: str, detail: str = ""
    ) -> None:
        figure = f"{value:,.{0 if value >= 100 or value == 0 else 2}f}{unit}"
        result = "met" if _TESTS[test](value, bound) else "MISSED"
        shown = f"{figure} ({detail})" if detail else figure
        self.rows.append((name, shown, f"{test} {bound:g}{unit}", result))

    def judge_median(
        self,
        name: str,
        figures: Sequence[float],
        test: str,
        bound: float,
        detail: str,
        unit: str = "x",
    ) -> None:
        """Of one figure a round. The sides of a ratio ran one after the other."""
        rounds = ", ".join(f"{figure:.{2 if unit == 'x' else 0}f}" for figure in figures)
        self.judge(name, statistics.median(figures), test, bound, unit, f"{rounds}; {detail}")

    def require(self, name: str, holds: bool, figure: str, target: str) -> None:
        self.broken |= not holds
        self.rows.append((name, figure, target, "met" if holds else "FAILED"))

    def table(self, first: int = 0) -> str:
        rows = [("Measurement", "Figure", "Target", "Result"), *self.rows[first:]]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, tuple("-" * width for width in widths))
        return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}, Kafka {KAFKA_VERSION} on the same machine"
    )
