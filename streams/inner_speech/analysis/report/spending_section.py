"""The page's section on what models have spent."""

from inner_speech.analysis.report.markup import Content, note, section, table
from inner_speech.analysis.report.spending import Spending
from inner_speech.analysis.report.wording import percent


def spending_section(lines: list[Spending]) -> Content:
    if not lines:
        return None
    columns = ("Calls", "Tokens", "Sent", "Delivered", "Held out", "In shadow", "Helpfulness")
    return section(
        "Spending on models",
        note(
            "Tokens are as the server reported them, or estimated if it did not. A cue with "
            "advice, or in the observer's words, also counts under its rule."
        ),
        table({"Producer": "name"} | dict.fromkeys(columns, "number"), map(_row, lines)),
    )


def _row(line: Spending) -> list[Content]:
    counts = (line.calls, line.tokens, line.cues, line.delivered, line.held_out, line.shadowed)
    judged = sum(count or 0 for count in (line.helpful, line.neutral, line.misleading))
    rate = f"{percent(line.helpful or 0, judged)} of {judged:,}" if judged else ""
    return [line.producer, *("" if count is None else f"{count:,}" for count in counts), rate]
