"""The events that a cue cites, with the truth about them."""

import re


class UntrueError(Exception):
    pass


def need(holds, statement):
    if not holds:
        raise UntrueError(statement)


def is_named(name, step):
    return set(name.split()) <= {*step.split(), *re.split(r"[ /]", step)}


class Evidence:
    def __init__(self, cue, run):
        self.cue, self.run, self.now = cue, run, cue["workspace_revision"]
        self.past = dict(enumerate(run.events[: self.now], 1))
        self.refs = cue["source_refs"]
        self.at = sorted(int(ref[6:]) for ref in self.refs if ref.startswith("event:"))
        need(set(self.at) <= set(self.past), "a ref is to an event that has not happened")
        self.events = [self.past[at] for at in self.at]
        self.goal_at = max(at for at, e in self.past.items() if e["type"] == "task_started")
        self.begun = [call for call in run.calls if self.goal_at < call.start <= self.now]
        """Every call under the present goal, cited or not."""
        self.calls = [c for c in self.begun if c.start in self.at and c.end in self.at]
        """Those whose start and result are both cited."""
        self.failures = [call for call in self.calls if call.outcome in ("failed", "refused")]
        self.edits = [call for call in self.calls if call.edit and call.outcome == "ok"]

    def runs(self, check):
        """Those that have ended, in that order."""
        ended = (call for call in self.begun if check in call.checks and call.end <= self.now)
        return sorted(ended, key=lambda call: call.end)

    def item(self, ref):
        need(ref in self.refs, f"{ref} is not cited")
        return next(e for e in self.past.values() if f"{e.get('kind')}:{e.get('id')}" == ref)

    def read(self, text, sentences):
        """Checks the text, all of which must be one of the sentences."""
        for pattern, holds in sentences.items():
            if found := re.fullmatch(pattern, text):
                return need(holds(self, *found.groups()), text)
        raise UntrueError(f"no sentence is known like: {text}")


def alike(values):
    return len(set(values)) == 1


def count(calls):
    """Calls that were sent together are one attempt."""
    return len({call.attempt for call in calls})
