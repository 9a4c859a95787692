"""The page's section on cues that were made in shadow."""

from inner_speech.analysis.report.markup import Content, note, section, table, tag, theirs
from inner_speech.analysis.report.summary import Summary
from inner_speech.analysis.report.wording import helpfulness, plural

_FIGURES = ("Cues", "Tasks", "Helpful", "Neutral", "Misleading")


def shadow_section(summary: Summary) -> Content:
    if (shadow := summary.shadow) is None:
        return None
    figures, cues, rated = [], [], summary.source != "replay"
    for rule in shadow.rules:
        said = rule.reported
        counts = (rule.cues, rule.tasks, said.helpful, said.neutral, said.misleading)
        rate = [helpfulness(said)] * rated
        figures.append((theirs(rule.rule), *(f"{count:,}" for count in counts), *rate))
        cues += [
            (
                (theirs(cue.task_id), tag("small", theirs(cue.fleet))),
                (theirs(cue.cue, 800), tag("small", theirs(f"{rule.rule}, {cue.cue_id}"))),
                cue.verdict or "none",
            )
            for cue in rule.latest
        ]
    return section(
        "In shadow",
        note(
            f"{plural(shadow.cues, 'cue')} in {plural(shadow.tasks, 'task')} would have been sent. "
            "No agent heard them, so the verdicts here count in no other figure."
        ),
        table(
            {"Rule": "name"} | dict.fromkeys([*_FIGURES, *["Helpfulness"] * rated], "number"),
            figures,
        ),
        tag("h3", "What would have been said"),
        table({"Task": "name", "Each rule's latest cues": "prose", "Verdict": "text"}, cues),
    )
