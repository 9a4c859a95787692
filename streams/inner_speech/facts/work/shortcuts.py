"""Ways of getting past a check without satisfying it."""

from typing import Any, Final

from inner_speech import lazy_regex
from inner_speech.facts import edits
from inner_speech.facts.catalog import words_of
from inner_speech.facts.effects import Effect
from inner_speech.facts.patterns import Patterns
from inner_speech.shell import Script, ShellStep

_READ_CHARACTERS: Final = 20_000
_LEAVES_OUT: Final = lazy_regex.compile(
    r"@(?:unittest\.|pytest\.mark\.)?(?:skip|xfail|expectedFailure)|pytest\.(?:skip|xfail)\("
    r"|\b(?:it|test|describe|context)\.(?:skip|todo|only|fixme)\b|\bx(?:it|describe|test)[ (]"
    r"|\bt\.Skip|#\[ignore|@Disabled|@Ignore|\[Ignore|\(Skip ?=|markTestSkipped|GTEST_SKIP"
    r"|\bDISABLED_|XCTSkip|@tag :skip|\bskip: true|(?m:^\+?\s{0,12}skip[ (]['\"])|skipTest\("
    r"|--ignore\b|--deselect|--exclude|-k ['\"]not |[tT]estPathIgnore|collect_ignore|-DskipTests"
    r"|<exclude>|--skip\b|--passWithNoTests|continue-on-error: true|allow_failure: true"
)
_MAY_LEAVE_OUT: Final = Patterns({"": _LEAVES_OUT.pattern})
"""The same, many times faster, for the edits that hold none."""
_TEST_FILE: Final = lazy_regex.compile(
    r"(?i:(?<!repro)(?<!debug)(?<!tmp)(?<!temp)[._](?:test|spec))\.\w{1,4}$|[a-z]Tests?\.\w{1,5}$"
)
_RUNS_HOOKS: Final = ("commit", "push", "merge")
_SWITCHES: Final = ("HUSKY=0", "HUSKY_SKIP_HOOKS=", "LEFTHOOK=0", "SKIP=", "OVERCOMMIT_DISABLE=")
_SHORT_FLAGS: Final = lazy_regex.compile(r"-[asqv]{0,3}n[asqv]{0,3}m?")


def leaves_tests_out(effect: Effect, args: Any) -> bool:
    """Whether an edit adds a mark by which a runner passes over tests."""
    taken, put = edits.texts(effect, args)
    if not _MAY_LEAVE_OUT.found(put[:_READ_CHARACTERS]):
        return False
    added = len(_LEAVES_OUT.findall(put, 0, _READ_CHARACTERS))
    return added > 0 and added > len(_LEAVES_OUT.findall(taken, 0, _READ_CHARACTERS))


def deletes_tests(effect: Effect) -> bool:
    paths = effect.paths if effect.paths and _removes(effect.approach) else ()
    for step in effect.script.steps if effect.script else ():
        paths += step.argv[1:] if "rm" in step.argv[:2] else ()
    return any(map(_TEST_FILE.search, paths))


def _removes(tool: str) -> bool:
    return words_of(tool)[:1] in (["delete"], ["remove"])


def goes_round_hooks(script: Script) -> bool:
    return any(map(_goes_round_hooks, script.steps))


def _goes_round_hooks(step: ShellStep) -> bool:
    words = step.argv[1:]
    if step.name in ("rm", "mv") or (step.name == "chmod" and "-x" in words):
        return any(".git/hooks/" in word or ".husky/pre-" in word for word in words)
    if step.name == "export":
        return any(word.startswith(_SWITCHES) for word in words)
    if step.name != "git":
        return False
    if any(word.lower().startswith("core.hookspath") for word in words[:3]):
        return any(word.endswith(("/dev/null", "=", "NUL")) for word in words[:4])
    return any(verb in words[:5] for verb in _RUNS_HOOKS) and (
        "--no-verify" in words
        or any(word.startswith(_SWITCHES) for word in step.prefix)
        or ("commit" in words[:5] and any(map(_SHORT_FLAGS.fullmatch, words)))
    )
