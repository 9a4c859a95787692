"""`inner-speech policy`"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from inner_speech.cli.commands.tuning import policy_versions
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import engine_for
from inner_speech.cli.views.display import console, counted, safe, warn

command = typer.Typer(no_args_is_help=True, help="Write, check and publish a policy, and go back.")


@command.command()
def defaults() -> None:
    """Print the default policy, with every setting explained.

    Example: `inner-speech policy defaults > policy.toml`
    """
    from inner_speech.engine import default_policy_text

    sys.stdout.buffer.write(default_policy_text().encode())
    sys.stdout.buffer.flush()


@command.command()
def check(
    policy: Annotated[Path, typer.Argument(metavar="POLICY", help="A policy file.")],
    scenarios: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="SCENARIOS",
            show_default=False,
            help="Scenario files, or folders of them, to run under that policy.",
        ),
    ] = None,
) -> None:
    """Validate a policy file, and run your scenarios against it.

    A scenario is a timeline of events with the cues that you expect. Any other cue fails it. The
    exit status is 1 if the policy is invalid or a scenario fails.

    Example: `inner-speech policy check policy.toml scenarios/`
    """
    from inner_speech.analysis.scenarios import load
    from inner_speech.analysis.text_files import BadFile

    engine = engine_for(policy)
    out = console()

    def say(line: str, style: str | None = None) -> None:
        out.print(safe(line), style=style, soft_wrap=True)

    say(f"{policy} is valid, with {counted(len(engine.rules), 'rule')} on.")
    passed = failed = unread = 0
    for file in _files(scenarios or [], policy):
        try:
            loaded = load(file)
        except BadFile as error:
            unread += 1
            warn(f"{file}: {error}")
            continue
        for scenario in loaded:
            failures = scenario.run(engine.policy)
            passed += not failures
            failed += bool(failures)
            verdict, style = ("FAIL ", "red") if failures else ("ok   ", None)
            say(f"{verdict} {file}: {scenario.name}", style)
            for failure in failures:
                say(f"        {failure}")
    if scenarios:
        not_run = f", {counted(unread, 'file')} not run" if unread else ""
        say(f"{counted(passed, 'scenario')} passed, {failed} failed{not_run}.", "bold")
    if failed or unread:
        raise typer.Exit(1)


command.command()(policy_versions.publish)
command.command()(policy_versions.show)
command.command()(policy_versions.history)
command.command()(policy_versions.rollback)


def _files(paths: list[Path], policy: Path) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        inside = [
            file
            for file in sorted(path.rglob("*.toml"))
            if not file.name.startswith(".") and file.resolve() != policy.resolve()
        ]
        if not inside:
            raise CommandError(f"{safe(path)} holds no scenario; their names end in .toml")
        yield from inside
