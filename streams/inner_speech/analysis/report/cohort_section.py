"""The page's section on models and releases."""

from inner_speech.analysis.report.markup import Content, note, section, table, theirs
from inner_speech.analysis.report.summary import Cohort, Summary
from inner_speech.analysis.report.wording import percent

_FIGURES = ("Events", "Cues", "Finished tasks", "Of them cued", "Failed", "Tokens", "Seconds")


def cohort_section(summary: Summary) -> Content:
    if not (summary.models or summary.releases or summary.tokens or summary.seconds):
        return None
    rated = summary.source != "replay"
    figures = dict.fromkeys([*_FIGURES, *["Helpfulness"] * rated], "number")
    return section(
        "Models and releases",
        note(
            f"The events say that they took {summary.tokens:,} tokens and {summary.seconds:,.0f} "
            "seconds. A task counts under the model and release of its first agent. Each may have "
            "had different work, so a difference here need not be its doing."
        ),
        (
            table({heading: "name"} | figures, (_row(each, rated) for each in found))
            for heading, found in (("Model", summary.models), ("Release", summary.releases))
            if found
        ),
    )


def _row(cohort: Cohort, rated: bool) -> list[Content]:
    finished, said = cohort.finished_tasks, cohort.reported
    return [
        theirs(cohort.name) if cohort.name else "not given",
        *(f"{count:,}" for count in (cohort.events, cohort.cues, finished)),
        percent(finished - cohort.never_cued_tasks, finished),
        percent(cohort.failed_tasks, finished),
        f"{cohort.tokens:,}",
        f"{cohort.seconds:,.0f}",
        *[percent(said.helpful, said.judged)] * rated,
    ]
