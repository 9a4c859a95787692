"""Every command line in the manual, run or not, is held to the CLI's parser."""

import re
import shlex

import pytest
import typer
from typer.main import get_command

from inner_speech.cli.app import COMMANDS, build
from tests.docs.pages import PAGES, blocks, name_of, spans

CLI = get_command(build())
# Up to where the shell takes over.
_ARGUMENTS = r"""((?:"[^"\n]*"|[^\n"|>#;&)])*)"""
_LINE = re.compile(r"(?:^\s*|\$\(|[|&;] )inner-speech " + _ARGUMENTS, re.MULTILINE)
_IN_COMPOSE = re.compile(r"^docker compose run --rm \w+ " + _ARGUMENTS, re.MULTILINE)
# Prose leaves out the program's name.
_SHORT = re.compile(rf"^(?=(?:{'|'.join(COMMANDS)}) (?:[a-z]|--))" + _ARGUMENTS)
_PLACEHOLDER = re.compile(r"\b[A-Z]+\b|…")


def check(line, *, whole):
    """Raises unless the CLI takes it. Prose may name a command and leave out what it requires."""
    command, words = CLI, shlex.split(line.replace("[--", "--").replace("]", ""))
    while hasattr(command, "commands") and words and words[0][0] != "-":
        if _PLACEHOLDER.fullmatch(words[0]):
            return
        command = command.commands[words.pop(0)]
    if whole:
        command.make_context("inner-speech", words)
        return
    context = command.context_class(command, help_option_names=["-h", "--help"])
    flags = {flag for one in command.get_params(context) for flag in one.opts}
    if words and words[-1] in flags:  # An option, named without its value.
        words.pop()
    _, left_over, _ = command.make_parser(context).parse_args(words)
    if left_over:
        raise ValueError(f"nothing takes {left_over}")


def lines_of(page):
    for block in blocks(page):
        if block.language in ("sh", "console"):
            for line in (*_LINE.findall(block.script), *_IN_COMPOSE.findall(block.script)):
                yield line, True
    for span in spans(page):
        for line in (*_LINE.findall(span), *_SHORT.findall(span)):
            yield line, False


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_cli_takes_every_command_line(page):
    refused = {}
    for line, whole in lines_of(page):
        try:
            check(line, whole=whole)
        except Exception as error:
            refused[line] = repr(error)

    assert refused == {}


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("line", ["wroker", "topics drop", "tail cues --all", "demo now"])
def test_a_wrong_command_line_is_found(line, whole, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```sh\ninner-speech {line} > f\n```" if whole else f"`inner-speech {line}`")
    [(found, is_whole)] = lines_of(page)

    assert (found.strip(), is_whole) == (line, whole)
    with pytest.raises((KeyError, ValueError, typer.TyperException)):
        check(found, whole=whole)
