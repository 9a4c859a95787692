"""The campaign's results, in Markdown that also reads well on a terminal."""

from collections import Counter, defaultdict
from statistics import median

from benchmarks.faults.campaign import Result
from benchmarks.faults.oracle import KINDS


def table(results: list[Result]) -> str:
    guarded = [result for result in results if not result.act.symptom]
    rows = [("What", "Count", "Result"), *_faults(guarded), *_markers(guarded), *_records(guarded)]
    for result in results:
        if symptom := result.act.symptom:
            verdict = "NOT CAUGHT" if result.problems else "caught, as they must be"
            rows.append((f"Cues {symptom} without {result.act.guard}", result.symptoms, verdict))
    cells = [[f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)


def _faults(results: list[Result]) -> list[tuple[str, int, str]]:
    kinds = Counter(fault.kind for result in results for fault, _ in result.struck)
    variants = defaultdict(set)
    for fault, _ in (struck for result in results for struck in result.struck):
        variants[fault.kind].add(fault.variant)
    rows = []
    for kind, count in sorted(kinds.items()):
        ways = f", in {len(variants[kind])} ways" if len(variants[kind]) > 1 else ""
        rows.append((f"Fault: {kind}{ways}", count, "work went on"))
    planned = sum(len(result.act.faults) for result in results)
    seeds = len({result.seed for result in results})
    return [*rows, ("**All faults**", kinds.total(), f"of {planned} planned; seeds: {seeds}")]


def _markers(results: list[Result]) -> list[tuple[str, int, str]]:
    harmless = "harmless if it had written them already"
    return [
        ("Times that Kafka skipped markers", sum(r.skipped for r in results), harmless),
        ("Hanging transactions that workers settled", sum(r.settled for r in results), ""),
    ]


def _records(results: list[Result]) -> list[tuple[str, int, str]]:
    inputs = sum((result.inputs for result in results), Counter())
    rows = [(f"Input: {topic}", count, "") for topic, count in inputs.items()]
    for what, count in (
        ("Events from clocks wrong by hours, on default topics", sum(r.skewed for r in results)),
        ("Tasks under way at an upgrade", sum(r.upgraded for r in results)),
    ):
        rows += [(what, count, "")] if count else []
    for kind in KINDS:
        verdicts = Counter(d.verdict for r in results for d in r.differences if d.kind == kind)
        found = ", ".join(f"{count} {verdict.upper()}" for verdict, count in verdicts.items())
        clean = "NOT ALL COMPARED" if any(r.trouble for r in results) else "equal, each once"
        rows.append((f"Compared: {kind}", sum(r.expected[kind] for r in results), found or clean))
    if delays := [delay for result in results for delay in result.idle_delays]:
        late = f"{min(delays):.1f} to {max(delays):.1f} s after their time"
        rows.append(
            ("Expiries on the idle partition", len(delays), f"{late}, median {median(delays):.1f}")
        )
    return rows
