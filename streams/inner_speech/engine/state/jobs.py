"""Calls that go on in the background, until a poll tells how they ended."""

from typing import Final

from msgspec.structs import replace

from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.window import Call, Job
from inner_speech.facts import digests, effects
from inner_speech.facts.output.parts import Part
from inner_speech.facts.output.results import Result

JOBS_KEPT: Final = 16


def start(view: View, call: Call) -> None:
    workspace, facts = view.workspace, view.facts
    key, log = facts.job, facts.effect.log
    job = Job(
        view.agent,
        replace(call),
        facts.steps,
        key,
        digests.of(effects.stem(log)) if log else 0,
        view.window.edited_at,
    )
    # To start a call again is to give up on its last run, unless that can still be asked about.
    kept = [
        old
        for old in workspace.jobs
        if not (key and old.key == key)
        and not (old.ended and old.call.attempt != call.attempt)
        and (old.key or old.call.identity != call.identity or old.agent != view.agent)
    ]
    workspace.jobs = (*kept[1 - JOBS_KEPT :], job)


def asked_about(view: View) -> Job | None:
    """The job that this call is a poll of."""
    facts, jobs = view.facts, view.workspace.jobs
    effect = facts.effect
    is_poll = effect.aside in ("poll", "stop") or (effect.on_screen and effect.aside == "pause")
    if key := facts.job:
        for job in jobs:
            # Any other call that gives the id of a job that has ended begins a new one.
            if job.key == key and (is_poll or effect.reads or not job.ended):
                return job
    if is_poll:
        mine = [j for j in jobs if j.agent == view.agent and not j.ended and not (key and j.key)]
        return _first_of_latest(mine, key) if mine else None
    if effect.reads and any((job.key or job.log) and not job.ended for job in jobs):
        names = facts.files_read
        return next(
            (j for j in jobs[::-1] if not j.ended and (j.key in names or j.log in names)), None
        )
    return None


def _first_of_latest(jobs: list[Job], key: int) -> Job:
    """Some records leave out the id that a start got. Agents poll in the order of starting."""
    latest = [job for job in jobs if job.call.attempt == jobs[-1].call.attempt]
    latest[0].key = key
    if len(latest) > 1:
        for job in latest:
            job.in_doubt = True
    return latest[0]


def result_of(view: View, job: Job) -> tuple[Job, Result]:
    """What the poll says, and the job that it says it of."""
    if not job.in_doubt:
        return job, view.facts.result_of_job(job.steps)
    rivals = [
        other
        for other in view.workspace.jobs
        if other.in_doubt and (other.agent, other.call.attempt) == (job.agent, job.call.attempt)
    ]
    steps = [replace(step, hidden=True) for rival in rivals for step in rival.steps]
    result = view.facts.result_of_job(steps)
    if result.state == "failed" and result.part:
        fits = [r for r in rivals if any(step.label == result.part.label for step in r.steps)]
    else:
        fits = [r for r in rivals if _tests(r.steps) == (result.report is not None)]
    if len(fits) == 1:
        return fits[0], view.facts.result_of_job(fits[0].steps)
    unknown = tuple((step, "unknown") for step in steps if step.check)
    return job, replace(result, part=None, checks=unknown)


def _tests(steps: tuple[Part, ...]) -> bool:
    return any(step.check == "tests" for step in steps)


def are_checking(view: View, check: str, since: int) -> bool:
    """Whether a check of that kind, started since that revision, has yet to report."""
    jobs = (job for job in view.workspace.jobs if not job.ended and job.call.revision >= since)
    return any(step.check == check for job in jobs for step in job.steps)
