"""`inner-speech rehearse`"""

import sys
from typing import Annotated, Final

import typer

from inner_speech.cli.errors import CommandError
from inner_speech.cli.inputs import Inputs, Paths
from inner_speech.cli.model_options import (
    ModelApi,
    ModelExtra,
    ModelName,
    ModelTimeout,
    ModelUrl,
    ReplyTokens,
    TokenParameter,
)
from inner_speech.cli.options import PolicyFile
from inner_speech.cli.views import display

_JSON_FORMAT: Final = 1


def command(
    files: Paths,
    model_url: ModelUrl = None,
    model: ModelName = None,
    model_api: ModelApi = None,
    model_timeout: ModelTimeout = 60,
    reply_tokens: ReplyTokens = None,
    token_parameter: TokenParameter = None,
    model_extra: ModelExtra = None,
    concurrency: Annotated[
        int,
        typer.Option(
            envvar="INNER_SPEECH_MODEL_CONCURRENCY", metavar="N", help="The most calls at once."
        ),
    ] = 4,
    most: Annotated[
        int,
        typer.Option(min=1, max=10_000, metavar="N", help="The most cues to try, drawn by lot."),
    ] = 100,
    policy: PolicyFile = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="State the cost, and ask the model nothing.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="At a terminal, go on without asking.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Learn from your own transcripts whether cues move your model. Nothing is run.

    At each cue it asks the model for its next step with no cue, with the rule's cue and with
    advice, and says how often the failing call or the claim is repeated. It states the cost first.
    The model is sent redacted excerpts of the files.

    Example: `inner-speech rehearse runs/ --model-url http://127.0.0.1:11434/v1 --model qwen3:8b`
    """
    import msgspec

    from inner_speech.cli.views import rehearsal as view
    from inner_speech.client.prompt import render
    from inner_speech.redaction import RedactionError, Redactor
    from inner_speech.reflection.models.client import Model
    from inner_speech.reflection.models.settings import ModelSettings, ReflectorError
    from inner_speech.reflection.rehearsal.findings import Played, findings
    from inner_speech.reflection.rehearsal.moments import Moments
    from inner_speech.reflection.rehearsal.playing import Rehearsal
    from inner_speech.service import interrupts

    try:
        # A server that has one model takes any name.
        settings = ModelSettings.load(
            model_url,
            model or "default",
            model_api,
            None,
            model_timeout,
            concurrency,
            reply_tokens,
            token_parameter,
            model_extra,
        )
        inputs = Inputs(files)
        moments = Moments(replay := inputs.replay(policy), Redactor.from_environment(), most)
    except (RedactionError, ReflectorError) as error:
        raise CommandError(str(error)) from None
    with inputs.progress():
        for record in inputs:
            moments.take(record)
    if not (chosen := moments.chosen):
        raise CommandError(
            f"there is nothing to rehearse: the files draw {display.counted(moments.cues, 'cue')}, "
            "and none about a call or a claim; give runs in which an agent was in trouble"
        )

    rehearsal = Rehearsal(Model(settings), render)
    cost = rehearsal.estimate(chosen)
    view.show_cost(moments, len(chosen), cost, settings)
    answers: list[Played | None] = []
    stopped = None
    if not dry_run:
        if sys.stdin and sys.stdin.isatty() and not yes and not typer.confirm("Go on?", err=True):
            raise CommandError("the model was asked nothing")
        try:
            with view.progress(answers, len(chosen)) as done:
                interrupts.run(rehearsal.play(chosen, done))
        except (ReflectorError, KeyboardInterrupt) as error:
            stopped = str(error) or "interrupted"  # What has been paid for is still shown.
    found = findings(played) if (played := list(filter(None, answers))) else []
    if as_json:
        result = {
            "format": _JSON_FORMAT,
            "model": settings.name,
            "cues": moments.cues,
            "passed_over": moments.passed_over,
            "estimate": cost._asdict(),
            "spent": rehearsal.spent._asdict(),
            "lost": rehearsal.lost,
            "findings": found,
        }
        display.print_json(msgspec.json.encode(result))
    elif not dry_run:
        view.show(found, rehearsal)
    if stopped or not (found or dry_run):
        raise CommandError(stopped or "the model gave no usable step; try another model")
    inputs.finish(replay)
