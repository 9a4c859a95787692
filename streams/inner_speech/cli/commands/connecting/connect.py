"""`inner-speech connect`"""

import os
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech import hook, os_errors, user_folders
from inner_speech.cli.commands.connecting.hooks import host_of
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import checked_id, policy_text
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.operations.connecting.changes import FileChange


class Name(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    GEMINI_CLI = "gemini-cli"


def command(
    name: Annotated[
        Name, typer.Argument(metavar="AGENT", help="`claude-code`, `codex` or `gemini-cli`.")
    ],
    project: Annotated[
        bool,
        typer.Option(
            "--project/--user", help="For the project in this folder, or for all of yours."
        ),
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take our hooks out again.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the change, and write nothing.")
    ] = False,
    gateway: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="A fleet's gateway, in place of a process of your own. The hooks take its token "
            f"from `{hook.TOKEN_VARIABLE}`.",
        ),
    ] = None,
    fleet: Annotated[
        str | None,
        typer.Option(metavar="NAME", callback=checked_id, help="The fleet, if no token names it."),
    ] = None,
    policy: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Make this the policy of your own process."),
    ] = None,
    check_finish: Annotated[
        bool,
        typer.Option(
            "--check-finish/--no-check-finish",
            help="Give the agent one more turn when its final message draws a cue.",
        ),
    ] = True,
    answers: Annotated[
        bool, typer.Option("--answers", help="Tell the agent how to answer each cue.")
    ] = False,
) -> None:
    """Give a coding agent cues, by writing its hooks. There is nothing else to start.

    The first hook starts a process of your own, which needs no broker and ends when idle. What is
    in the agent's settings stays, and it is safe to run this again.

    Example: `inner-speech connect claude-code --dry-run`
    """
    from inner_speech.operations.connecting import agents, changes, own_process
    from inner_speech.operations.connecting.settings_file import UnusableFile

    if gateway is not None:
        host_of(gateway)
    if policy and (gateway or remove):
        raise CommandError("--policy is for your own process; leave out --gateway and --remove", 2)
    agent, folder = agents.AGENTS[name], user_folders.state_folder()
    line = agents.command(agent, agents.Choices(gateway, fleet, check_finish, answers), folder)
    where = Path.cwd() if project else None
    try:
        planned = changes.plan(agent, where, {} if remove else agents.by_command(agent, line))
        planned += _policy_change(policy) if policy else []
    except UnusableFile as error:
        raise CommandError(display.safe(f"{error}. Nothing was changed.")) from None
    try:
        if not (dry_run or remove):
            user_folders.make_private(folder)
        for change in planned:
            if not dry_run:
                change.apply()
            display.say(display.safe(change.path), "bold")
            for told in change.lines:
                display.say(f"  {display.safe(told)}", "green" if told[0] == "+" else "red")
        if not dry_run:
            own_process.stop(folder)
            if planned:
                Path(folder, hook.LAST_HOOK.format(agent=agent.name)).unlink(missing_ok=True)
    except OSError as error:
        place = error.filename or folder
        raise CommandError(
            display.safe(f"cannot write {place}: {os_errors.explain(error)}")
        ) from None

    file = display.safe(agent.file(where))
    if dry_run:
        display.say("Nothing was written." if planned else "There is nothing to change.")
    elif remove and planned:
        display.say(
            f"{agent.title} is disconnected. What was recorded stays in {display.safe(folder)}."
        )
    elif remove:
        display.say(f"{file} has no hook of ours. Try {'--user' if project else '--project'} too.")
    else:
        trusted = "" if agent is agents.CLAUDE_CODE else ", in a folder that it trusts"
        trusted = trusted if project or agent is agents.GEMINI_CLI else ""
        state = "connected" if planned else f"already connected, in {file}"
        display.say(f"{agent.title} is {state}. Start a new session{trusted}.")
        display.say("`inner-speech doctor` says whether its hooks arrive.")
        display.say("To let it note its assumptions too, install the extra `mcp` and run:")
        print(f"  {agents.adding_notes(agent, project)}")


def _policy_change(policy: Path) -> "list[FileChange]":
    from inner_speech.operations.connecting.changes import FileChange
    from inner_speech.operations.connecting.settings_file import text_of

    text, own = policy_text(policy), Path(user_folders.policy_file())
    if (present := text_of(own)[0]) == text:
        return []
    lines = [f"+ the policy in {os.path.abspath(policy)}"]
    if not present.strip():
        return [FileChange(own, text, False, lines)]
    kept = FileChange(
        own.with_suffix(".toml.before"), present, False, ["+ the policy that you had"]
    )
    return [kept, FileChange(own, text, False, lines)]
