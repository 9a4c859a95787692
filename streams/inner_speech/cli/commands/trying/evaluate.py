"""`inner-speech evaluate`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Final

import typer

from inner_speech.cli.errors import CommandError
from inner_speech.cli.inputs import Inputs, Paths
from inner_speech.cli.options import engine_for
from inner_speech.cli.views import display

_DEFAULT: Final = "default"
_JSON_VERSION: Final = 1


def command(
    files: Paths,
    labels_file: Annotated[
        Path,
        typer.Option(
            "--labels",
            metavar="FILE",
            help="TSV or CSV with the columns `task_id`, `outcome` (`success` or `failure`) and, "
            "if you like, `group`.",
        ),
    ],
    policies: Annotated[
        list[Path] | None,
        typer.Option(
            "--policy",
            envvar="INNER_SPEECH_POLICY",
            metavar="FILE",
            help="A policy file, or the word `default`. Give two to see what would change from "
            "the first to the second.",
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Count the failed and successful runs that get a cue, by group and by rule, and how early.

    Reads whatever `replay` reads. A good policy cues many failed runs, early, and few others.

    Example: `inner-speech evaluate examples/runs.jsonl --labels examples/labels.tsv`
    """
    from inner_speech.analysis import evaluation
    from inner_speech.analysis.labels import read_labels
    from inner_speech.analysis.text_files import BadFile

    names = [str(policy) for policy in policies or ()] or [_DEFAULT]
    if len(names) > 2:
        raise CommandError("--policy is given more than twice; compare two at a time", status=2)
    trials = [evaluation.NotedReplay(engine_for(None if n == _DEFAULT else Path(n))) for n in names]
    try:
        labels = read_labels(labels_file)
    except BadFile as error:
        raise CommandError(display.safe(f"{labels_file}: {error}")) from None
    for problem in labels.problems:
        display.warn(f"{labels_file}: {problem}")

    inputs = Inputs(files)
    with inputs.progress():
        for record in inputs:
            for trial in trials:
                trial.take(record)
    tasks = [task for task, workspace in trials[0].workspaces.items() if workspace.revision]
    labelled, unused = evaluation.match(tasks, labels, inputs.reading.origins)
    if not tasks:
        raise CommandError("no run was read, so there is nothing to evaluate")
    if not labelled:
        raise CommandError(
            display.safe(
                f"no run has a label: the runs have ids such as {tasks[0][1]}, and "
                f"{labels_file} has ids such as {unused[0]}"
            )
        )

    runs = [trial.runs(labelled) for trial in trials]
    rules = [rule.name for trial in trials for rule in trial.engine.rules]
    reports = [evaluation.report(each, rules) for each in runs]
    changes = evaluation.changes(runs[0], runs[-1])
    unlabelled = [task_id for fleet, task_id in tasks if (fleet, task_id) not in labelled]
    if as_json:
        result = {
            "version": _JSON_VERSION,
            "policies": [{"policy": n, **asdict(r)} for n, r in zip(names, reports, strict=True)],
            "changes": [asdict(change) for change in changes],
            "runs_without_label": unlabelled,
            "labels_without_run": unused,
        }
        display.print_json(json.dumps(result).encode())
    else:
        from inner_speech.cli.views import tables

        tables.show(names, reports, changes)
    for left, noun, lack in ((unlabelled, "run", "label"), (unused, "label", "run")):
        if left:
            count = display.counted(len(left), noun)
            display.warn(f"left out {count} with no {lack}, such as {left[0]}")
    inputs.problems += len(labels.problems)
    inputs.finish(*trials)
