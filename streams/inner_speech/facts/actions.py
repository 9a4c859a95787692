"""Takes an action's status, fields and output together, for a call itself or for a poll of it."""

from collections.abc import Sequence
from typing import Final

from inner_speech.facts import effects
from inner_speech.facts.conditions import outputs
from inner_speech.facts.conditions.cel import CostLimit
from inner_speech.facts.effects import Effect
from inner_speech.facts.output import endings, parts, reports, results
from inner_speech.facts.output.parts import Part
from inner_speech.facts.output.results import OK, RUNNING, STOPPED, Result
from inner_speech.facts.work import disguises
from inner_speech.protocol import Action

_CONTROL_C: Final = ("\x03", "C-c", "\\x03", "\\u0003")


def result_of_call(event: Action, effect: Effect) -> Result:
    status, output, code = event.status, event.output or "", event.exit_code
    if status != "ok" or event.not_run:
        if never_ran := event.not_run or endings.not_run(output):
            return results.refused(effect.approach) if never_ran == "refused" else STOPPED
        if status == "running":
            return RUNNING
    if effect.refined is not None and status != "error":
        if _has_failed(event, effect):
            return results.declared(parts.of_call(effect, event.args), output, effect.approach)
        if effect.refined.starts and not code:
            return RUNNING
    if effect.command is None and not effect.tests:
        if status == "ok" and disguises.is_a_failure(event.tool, output, effect):
            status = "ok" if disguises.echoes_its_status(event.args, output) else "error"
        return results.of_tool(_by_code(status, code), output, effect.approach)
    if status != "error" and (effect.detaches or endings.job_started(output, is_command=True)):
        return RUNNING
    if effect.on_screen:
        output, finished = endings.on_screen(output)
        found = results.of_parts(parts.of_call(effect, event.args), "unknown", None, output)
        return OK if found.state == "unknown" and finished and not found.checks else found

    stated = None
    if output.startswith(endings.WRAPPINGS):
        output, stated = endings.unwrapped(output)
    elif effect.command and "$?" in effect.command:
        code = code or endings.echoed_code(output)
    elif code is None and not effect.reads:  # What a read shows is other people's text.
        stated = endings.exit_code(output)
    code = stated if code is None else code
    ending = status if code is None else _by_code(status, code)
    if code is None and not effect.reads and disguises.shows_a_refused_push(effect, output):
        ending = "error"
    if (
        ending == "ok"
        and not effect.checks
        and not results.may_hide_a_failure(output, effect.reads)
    ):
        return OK
    if ending == "ok" and code is None and effect.checks and disguises.shows_a_failed_build(output):
        ending = "error" if "BUILD FAIL" in output else "unknown"
    steps = parts.of_call(effect, event.args)
    # A script that shows a traceback and still exits with 0 has caught it.
    caught = ending == "ok" and not effect.checks and not any(step.hidden for step in steps)
    if caught and results.shows_a_crash(output):
        return OK
    return results.of_parts(steps, ending, code, endings.printed(output))


def result_of_job(event: Action, effect: Effect, steps: Sequence[Part]) -> Result:
    """How the job with those steps stands, by this call that asks about it."""
    output, typed = event.output or "", effects.typed(event.args)
    if effect.aside == "stop" or typed.strip() in _CONTROL_C or event.not_run == "interrupted":
        return STOPPED
    if event.not_run or endings.not_run(output) or endings.is_no_such_job(output):
        return RUNNING
    if effect.refined is not None and _has_failed(event, effect):
        return results.declared(steps, output, effect.approach)
    is_poll = effect.aside == "poll" or effect.job or event.job_id
    code = endings.exit_code(output) if event.exit_code is None else event.exit_code
    status = endings.job_state(output) if is_poll else None
    if status == "stopped":
        return STOPPED
    if code is not None and code != -1:
        status = "error" if code else "ok"
    elif status is None:
        relays = effect.relays or event.job_id or (is_poll and event.status == "error")
        status = event.status if relays else "running"
    output = endings.on_screen(output)[0] if effect.on_screen else endings.printed(output)
    if status == "running":
        # A summary ends a run of tests, even if its process lives on to watch for changes.
        report = reports.of_tests(output) if any(p.check == "tests" for p in steps) else None
        if not report or (event.status == "running" and not report.count):
            return RUNNING
        status = "unknown"
    return results.of_parts(steps, status, code, output)


def job_started(event: Action, effect: Effect) -> str:
    """The id of the job, for a tool that the policy says starts one."""
    meaning = effect.refined
    return outputs.job_in(event.output, meaning.job) if meaning and meaning.starts else ""


def _has_failed(event: Action, effect: Effect) -> bool:
    failed_when = effect.refined.failed_when if effect.refined else None
    try:
        return failed_when is not None and outputs.has_failed(event, failed_when)
    except CostLimit:
        effect.overran = True
        return False


def _by_code(status: str, code: int | None) -> str:
    if code is None or status == "error":
        return status
    # Shells that return before the command has ended report -1.
    return "unknown" if code == -1 else "error" if code else "ok"
