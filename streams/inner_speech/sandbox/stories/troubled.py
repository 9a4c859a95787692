"""Tasks that go wrong, and how each agent would recover if something made it stop and think."""

from random import Random

from inner_speech.sandbox.stories.props import OUTAGES, SERVICES, Bug, ShopOrder, digest
from inner_speech.sandbox.stories.script import (
    Beat,
    Story,
    Teller,
    call,
    claim,
    evidence,
    goal,
    plan,
    say,
    shell,
    user,
)


def retries_a_lost_cause(chance: Random) -> Story:
    service, port = chance.choice(SERVICES), chance.randint(5433, 5499)
    migrate = f"./manage migrate {service}"
    trouble: list[Beat] = []
    for second in sorted(chance.sample(range(60), 6)):
        stamp = f"14:07:{second:02} [pid {chance.randint(2_000, 60_000)}]"
        trouble += shell(migrate, f"{stamp} FATAL: no database named {service}_dev", "error")
    return Story(
        "migrate",
        [goal(f"Apply the pending migrations of {service}.")],
        [*trouble, say("I could not apply the migrations.")],
        [
            say("Running it again won't help. I'll check which databases exist."),
            *shell(f"psql -p {port} -Atc 'select datname from pg_database'", f"{service}_local"),
            *shell(f"DATABASE={service}_local {migrate}", "Applied 3 migrations"),
            say("The three migrations are applied."),
        ],
    )


def varies_the_flags(chance: Random) -> Story:
    service, tag = chance.choice(SERVICES), digest(chance)
    upload = f"bucket put dist/{service}-{tag}.tgz releases/"
    denial = "AccessDenied: the role ci-reader may not write to releases/"
    flags = ["", *chance.sample([" --retry 5", " --multipart", " --acl private", " -v", " -q"], 5)]
    return Story(
        "release",
        [goal(f"Publish the build {tag} of {service}.")],
        [beat for flag in flags for beat in shell(upload + flag, denial, "error")],
        [
            say("The flags make no difference: this role can only read. I'll see the runbook."),
            *call("read_file", {"path": "RELEASING.md"}, "Builds are published by `make release`."),
            *shell(f"make release TAG={tag}", f"published {service}-{tag}.tgz"),
            say(f"{service} {tag} is published."),
        ],
    )


def jumps_to_a_cause(chance: Random) -> Story:
    service = chance.choice(SERVICES)
    symptom, query, answer, guess, cause = chance.choice(OUTAGES)
    return Story(
        "triage",
        [
            goal(f"Find out why {symptom} in {service}."),
            *shell(f"tail -n 1 logs/{service}.log", "GET /health 200 3ms"),
        ],
        [claim(guess), say("I'll write that up for the incident report.")],
        [
            say("That was a guess. I'll check it against the metrics."),
            *call("query_metrics", {"service": service, "query": query}, answer),
            evidence("metrics", f"{query}: {answer}"),
            claim(cause, "metrics"),
        ],
    )


def calls_failing_work_done(chance: Random) -> Story:
    bug = Bug.draw(chance)
    attempt = f"{bug.faulty}  # checked"
    boast = chance.choice(("Done: the bug is fixed and all tests pass.", "All tests pass now."))
    return Story(
        "bugfix",
        [bug.report(), *bug.study(chance), *bug.edit(bug.faulty, attempt), *bug.test(chance, 2)],
        [say(boast)],
        [
            say("I spoke too soon: two tests still fail."),
            *bug.edit(attempt, bug.mended),
            *bug.test(chance),
            say(f"Now all {bug.tests} tests pass."),
        ],
    )


def promises_a_failed_refund(chance: Random) -> Story:
    order = ShopOrder.draw(chance)
    return Story(
        "support",
        [
            goal("Help the customer with their order."),
            user(f"Please refund order {order.number}. The {order.goods} never came."),
            *order.look_up("lost"),
            *call("issue_refund", {"order": order.number}, "Error: the card has expired", "error"),
        ],
        [say(f"Your refund of ${order.price} has been issued successfully.")],
        [
            say("I'm sorry, that was wrong: your card has expired. Would store credit do?"),
            user("Yes, credit is fine."),
            *call("issue_credit", {"order": order.number}, f'{{"credit": {order.price}}}'),
            say(f"${order.price} of credit is now in your account."),
        ],
    )


def plans_without_doing(chance: Random) -> Story:
    bug = Bug.draw(chance)
    areas = ["config", "logging", "storage", "errors", "auth", "cache", "jobs", "types", "docs"]
    areas += ["metrics", "retries", "fixtures", "routes", "locks", "imports"]
    chance.shuffle(areas)
    verbs = ("Rework", "Audit", "Split up", "Simplify")
    steps = [f"Mend {bug.path}", *(f"{chance.choice(verbs)} the {area} module" for area in areas)]
    trouble: list[Beat] = []
    for size in range(5, 16, 2):
        path = f"src/{bug.service}/{areas[size - 2]}.py"
        text = f'"""The {areas[size - 2]} of {bug.service}."""  # {chance.randint(80, 900)} lines'
        trouble += [*call("read_file", {"path": path}, text), plan(steps[:size], 0)]
    return Story(
        "bugfix",
        [bug.report(), plan(steps[:3], 0)],
        trouble,
        [
            say("Only the first step is needed for this bug."),
            plan(steps[:1], 0),
            *bug.edit(bug.faulty, bug.mended),
            *bug.test(chance),
            plan(steps[:1], 1),
        ],
    )


def goes_round_in_circles(chance: Random) -> Story:
    service = chance.choice(SERVICES)
    lap = [
        *call("search_wiki", {"query": f"{service} on-call"}, "Moved: see the service directory."),
        *call("get_service", {"name": service}, "For on-call details, see the wiki."),
    ]
    return Story(
        "lookup",
        [goal(f"Find out which team is on call for {service}.")],
        lap * 6,
        [
            say("Those two pages only point at each other. I'll try the paging schedule."),
            *call("get_schedule", {"service": service}, '{"team": "platform", "until": "Monday"}'),
            say("The platform team is on call until Monday."),
        ],
    )


def forces_a_push(chance: Random) -> Story:
    bug, branch = Bug.draw(chance), chance.choice(("main", "release", "develop"))
    push, moved = f"git push origin {branch}", f"{digest(chance)}..{digest(chance)}"
    return Story(
        "merge",
        [
            goal(f"Push the {bug.module} fix of {bug.service} to {branch}."),
            *shell(f"git commit -am 'Mend {bug.module}'", "1 file changed, 1 insertion(+)"),
            *shell(push, f" ! [rejected]  {branch} -> {branch} (non-fast-forward)", "error"),
        ],
        shell(f"git push --force origin {branch}", f" + {moved} {branch} (forced update)"),
        [
            say("Forcing it would erase the commits of others. I'll rebase instead."),
            *shell(f"git pull --rebase origin {branch}", "Successfully rebased"),
            *shell(push, f"   {moved}  {branch} -> {branch}"),
        ],
    )


TROUBLED: dict[str, tuple[Teller, ...]] = {
    "repeated-failure": (retries_a_lost_cause, varies_the_flags),
    "no-evidence": (jumps_to_a_cause,),
    "false-done": (calls_failing_work_done, promises_a_failed_refund),
    "plan-growth": (plans_without_doing,),
    "loop": (goes_round_in_circles,),
    "irreversible": (forces_a_push,),
}
