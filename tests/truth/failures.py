"""What each clause about a series of failures means."""

import re

from tests.truth.evidence import alike, count, is_named, need

MISSING = {"module", "program", "path", "404"}
# The true classes of which each phrase may be said.
CLASSES = {
    "a missing module": {"module"},
    "a program that is not installed": {"program"},
    "a path that does not exist": {"path"},
    "something that was not found": MISSING,
    "something that is not there": MISSING,
    "a refused permission": {"permission"},
    "a refusal": {"permission", "refused"},
    "a connection that fails": {"connection"},
    "a failing assertion": {"assertion"},
    "failing tests": {"assertion", "crash"},
    "a compile or type error": {"compile"},
    "an uncaught exception": {"exception", "module", "path"},
    "text to replace that does not match the file": {"mismatch"},
}
WHAT = f"({'|'.join(CLASSES)})"
WHO = r"(the command|one call or another|`[^`]+`(?: or `[^`]+`)*)"


def blames(seen, who):
    names, failures = re.findall("`([^`]+)`", who), seen.failures
    if not names:
        return who != "the command" or alike(call.text for call in failures)
    fits = [[is_named(name, call.culprit) for name in names] for call in failures]
    return all(map(any, fits)) and all(map(any, zip(*fits, strict=True)))


def of_class(seen, what):
    return what is None or all((c.error or c.outcome) in CLASSES[what] for c in seen.failures)


def same_error(seen):
    return alike(call.result for call in seen.failures)


def edited(seen):
    """An edit counts only if one run began without it and another with it."""
    starts = [call.start for call in seen.failures]
    return any(min(starts) < edit.end < max(starts) for edit in seen.edits)


def in_a_row(seen):
    """Nothing that the cue speaks of worked in between. With no name, it speaks of every call."""
    ends, agent = [call.end for call in seen.failures], seen.failures[0].agent
    names = re.findall("`([^`]+)`", seen.cue["trigger"].partition(" has ")[0]) or [""]
    between = [c for c in seen.begun if c.agent == agent and min(ends) < c.end < max(ends)]
    worked = [step for call in between if call.outcome == "ok" for step in call.steps]
    return not any(is_named(name, step) for name in names for step in worked)


CLAUSES = {
    " in a row": in_a_row,
    " lately": lambda s: s.now - s.failures[0].end < 40,
    " on the same test(?!s)": lambda s: alike(call.word for call in s.failures),
    " with the same error": same_error,
    " in its tests": lambda s: all("tests" in call.checks for call in s.failures),
    " with 1 failure each time": lambda s: of_class(s, "failing tests"),
    f",(?: each time (?:with|on))? {WHAT}": of_class,
    r" \(`([^`]+)`\)": lambda s, word: all(word == c.word and word in c.text for c in s.failures),
    ", (?:despite the|with) edits between": edited,
    ", and the latest error is not new": lambda s: (
        len({call.result for call in s.failures}) < len(s.failures)
    ),
    ", and the call has not changed": lambda s: alike(call.text for call in s.failures),
    ", though the call was varied": lambda s: not alike(call.text for call in s.failures),
    ", and has not run": lambda s: all(call.outcome == "refused" for call in s.failures),
}
VERBS = {
    "failed": lambda call: call.outcome == "failed",
    "been refused": lambda call: call.outcome == "refused",
    "been turned down": lambda call: call.steps[0] in ("Edit", "send_email"),
}


def series(seen, who, verb, times, rest):
    need(count(seen.failures) == int(times), f"{times} times")
    need(all(map(VERBS[verb], seen.failures)), f"has {verb}")
    need(blames(seen, who), f"the step that failed is {who}")
    while rest:
        found = next(filter(None, (re.match(clause, rest) for clause in CLAUSES)), None)
        need(found, f"no clause is known like: {rest}")
        need(CLAUSES[found.re.pattern](seen, *found.groups()), found[0])
        rest = rest[found.end() :]
    return True


def in_turn(seen, agents, who, what):
    distinct = len({call.agent for call in seen.failures} - {None}) == int(agents)
    return distinct and same_error(seen) and blames(seen, who or "") and of_class(seen, what)


def piled_up(seen, files, edits, runs, who):
    paths = [edit.edit[0] for edit in seen.edits if edit.end > seen.failures[0].start]
    amount = len(set(paths)) == int(files) if files else alike(paths) and len(paths) == int(edits)
    return amount and count(seen.failures) == int(runs) and blames(seen, who)


SENTENCES = {
    rf"(?:the failure goes on: )?{WHO} has ({'|'.join(VERBS)}) (\d+) times(.*)": series,
    rf"(\d+) sub-agents in turn have met the same (?:error|failure)(?: in {WHO})?(?:, {WHAT})?": (
        in_turn
    ),
    r"(?:(\d+) files have been edited|one file has been edited (\d+) times)"
    rf" since the first of (\d+) failing runs of {WHO}": piled_up,
}
