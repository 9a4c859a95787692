"""The off switch and the workers' answer, on real Kafka."""

import asyncio
import logging
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import msgspec
import pytest

import inner_speech
from inner_speech import wire
from inner_speech.bus import Topic
from inner_speech.bus.control import answers, starting_policy
from inner_speech.bus.control.presence import present
from inner_speech.client.adapters import hooks
from inner_speech.engine import parse_policy, policy_of
from inner_speech.gateway.backends.kafka import KafkaBackend
from inner_speech.gateway.settings import GatewaySettings
from inner_speech.operations.answers import read_answers, withdraw_stale_refusals
from inner_speech.operations.policy import changes
from inner_speech.operations.policy.rollouts import RolloutOrder
from inner_speech.protocol import PolicyError, PolicyVersion
from inner_speech.reflection.kafka.service import in_force
from inner_speech.reflection.whispering import from_kafka
from inner_speech.reflection.whispering.whisper_file import WhisperFile
from inner_speech.service.workers_policy import WorkersPolicy
from tests.analysis.report.support import Page
from tests.cli.support import parsed
from tests.client.adapters.langchain_chat import LangChainChat
from tests.client.adapters.pydantic_chat import PydanticChat
from tests.client.adapters.support import GOAL, LOOK, MARK, TEST, WIPE
from tests.client.support import kafka_url
from tests.operations.test_forget import EAGER, reflecting
from tests.reflection.scripted import ScriptedModel
from tests.reflection.support import did
from tests.suite.waiting import until
from tests.worker.harness import phase, trouble

PLUG_IN = "[rules.theirs]\nlimit = 3\n[fleets.shop.rollout]\nstate = 'live'\n"
SETTLE = """
[house.settle]
on = "intent"
when = 'call.tool == "settle"'
hold = true
say = "Ask first."
"""
LOOK_FIRST = """
[house.look-first]
on = "intent"
when = 'call.tool == "run_tests"'
unless_seen = 'call.tool == "read_file" && call.output.contains("schema")'
hold = true
say = "Read the schema first."
"""


async def working(rig, policy=""):
    worker = rig.start(policy)
    await until(lambda: worker.why_not_ready() is None)
    return worker


async def plant(rig, number, text):
    """As a command with other rules, or another release, would publish it."""
    about = {"origin": "publish", "author": "a", "reason": "r", "published_at": datetime.now(UTC)}
    value = wire.to_avro(PolicyVersion(version=number, text=text, **about)) if text else b"?"
    await rig.send(value, topic=Topic.POLICY, key=b"%d" % number)


async def answer(rig, worker, seen=None, version=None, problem=None):
    """As a worker with other rules would. With neither number, it leaves."""
    given = seen and answers.PolicyAnswer(
        worker=worker, seen=seen, version=version, problem=problem
    )
    await starting_policy.tell(
        rig.connection, worker.encode(), given and msgspec.json.encode(given)
    )


async def refusing(rig, number):
    return any(
        each.seen == number for each in (await read_answers(rig.connection, number)).refusing
    )


def advice_from(client, tool="bash"):
    return client.task().check(tool, {"command": "rm -rf /srv/data"} if tool == "bash" else {})


async def first_advice(rig, tool="bash"):
    """From a client that starts now."""
    async with inner_speech.connect(kafka_url(rig.connection)) as client:
        await until(lambda: advice_from(client, "settle"))  # It has read the policy.
        return advice_from(client, tool)


async def is_cued(rig, task, **fields):
    await rig.send(*trouble(task, **fields))

    async def applied():
        return (await rig.revisions()).get(task) == 3

    await until(applied)
    return any(cue.task_id == task for cue in await rig.read(Topic.CUES))


async def test_a_refusal_is_told_aloud_and_off_works_all_the_same(
    rig, operate, tmp_path, monkeypatch
):
    # The command has the rule, and the worker lacks it.
    for module in ("cli.options", "operations.policy.changes"):
        monkeypatch.setattr(
            f"inner_speech.{module}.parse_policy", lambda _: parse_policy(""), raising=False
        )
    monkeypatch.setattr("inner_speech.cli.commands.tuning.policy_versions.policy_text", str)
    worker = await working(rig)
    refused = await operate("policy", "publish", PLUG_IN, "--reason", "r", status=1)
    monkeypatch.undo()
    monkeypatch.chdir(tmp_path)

    who_and_why = f"{answers.worker_name()} refused version 1: line 1: rules.theirs: unknown rule"
    assert who_and_why in refused.err and "Published version 1" in refused.out
    assert who_and_why in (await operate("rollout", status=1)).err
    found = parsed((await operate("doctor", "--strict", "--json", status=1)).out)
    assert [each["status"] for each in found if who_and_why in each["text"]] == ["problem"]
    assert await is_cued(rig, "before")

    assert "the order holds everywhere" in (await operate("rollout", "off")).err
    assert not await is_cued(rig, "after") and not await is_cued(rig, "own", fleet="shop")

    # Neither a restart, a later refused version nor an old file throws the switch back.
    (tmp_path / "old.toml").write_text("")
    assert (
        "would undo"
        in (await operate("policy", "publish", "old.toml", "--reason", "r", status=1)).err
    )
    await plant(rig, 3, PLUG_IN)
    await rig.stop(worker)
    await working(rig)
    assert not await is_cued(rig, "later")
    assert "Accepted by 1 of 1" in (await operate("policy", "rollback", 0)).out
    assert await is_cued(rig, "again")


async def test_off_works_after_what_is_no_policy_at_all(rig, operate, monkeypatch):
    await working(rig)
    for number, text in enumerate(("[gate]\nbudget = 7\nnewer = 1", "not [toml", ""), 1):
        await plant(rig, number, text)
    await operate("rollout", "off", "--rule", "misspelt", status=1)
    await operate("rollout", "off", "--rule", "repeated-failure", "--fleet", "shop")
    assert not await is_cued(rig, "a", fleet="shop") and await is_cued(rig, "b")
    assert "budget = 7" in (await operate("policy", "show")).out

    async def mute(*_):
        """A worker that is stuck."""

    monkeypatch.setattr(answers, "give", mute)
    monkeypatch.setattr(changes, "ANSWER_SECONDS", 0.2)
    with pytest.raises(changes.NotInForce, match=f"{answers.worker_name()} gave no answer"):
        await changes.roll_out(rig.connection, RolloutOrder("off"), "as a library")


async def test_a_rollback_goes_past_what_the_workers_refuse(rig, operate):
    await working(rig)
    await changes.publish(rig.connection, "gate.budget = 7", "r")
    await plant(rig, 2, PLUG_IN)
    await plant(rig, 3, PLUG_IN + "[rollout]\nstate = 'off'\n")
    await until(lambda: refusing(rig, 3))
    assert "Accepted by 1 of 1" in (await operate("policy", "rollback")).out
    assert "budget = 7" in (await operate("policy", "show")).out
    assert await is_cued(rig, "t")


@pytest.mark.parametrize("order", [(), ("--fleet", "shop"), ("--rule", "repeated-failure")])
async def test_a_rollback_that_repairs_the_policy_lifts_no_kill_switch(rig, operate, order):
    await working(rig)
    await changes.publish(rig.connection, "gate.budget = 7", "r")
    await plant(rig, 2, PLUG_IN.replace("limit = 3", "rollout.state = 'shadow'") + SETTLE)
    await operate("rollout", "off", *order)
    await operate("rollout", "off", "--rule", "settle")

    said = (await operate("policy", "rollback")).out
    assert "Accepted by 1 of 1" in said and "roll back again" in said
    assert not await is_cued(rig, "silenced", fleet="shop")
    assert await is_cued(rig, "other") == ("shop" in order)

    said = (await operate("policy", "rollback")).out
    assert '"off" -> "live"' in said and "roll back again" not in said
    assert (await operate("policy", "show")).out.strip().endswith("gate.budget = 7")
    assert await is_cued(rig, "lifted", fleet="shop")
    await operate("policy", "rollback")
    assert "budget = 7" not in (await operate("policy", "show")).out


async def test_off_can_be_undone_from_a_machine_that_lacks_the_workers_rules(
    rig, operate, monkeypatch
):
    def lacking(_):
        raise PolicyError("rules.theirs: unknown rule")

    worker = await working(rig, "gate.budget = 7")
    monkeypatch.setattr(changes, "parse_policy", lacking)
    await operate("rollout", "off")
    await operate("policy", "rollback")
    assert await is_cued(rig, "t")
    await rig.stop(worker)
    assert "start a worker" in (await operate("policy", "rollback", 1, status=1)).err


async def test_a_switch_for_a_fleet_that_nobody_has_heard_of_is_doubted(rig, operate):
    await working(rig)
    assert await is_cued(rig, "t", fleet="support")
    assert not (await operate("rollout", "shadow", "--fleet", "support")).err
    doubt = (await operate("rollout", "off", "--fleet", "suport")).err
    assert "no event of fleet suport for an hour, only of support" in doubt


async def test_a_reason_is_kept_without_its_secrets(rig, operate):
    await operate("rollout", "off", "--reason", "A cue showed DB_PASSWORD=hunter2")
    assert not any(b"hunter2" in record.value for record in await rig.raw(Topic.POLICY))
    assert "A cue showed DB_PASSWORD=REDACTED" in (await operate("policy", "history")).out


def test_a_stored_answer_stays_readable():
    stored = b'{"format":1,"worker":"w","seen":2,"version":1,"problem":"version 2: no"}'
    read = answers.PolicyAnswer(worker="w", seen=2, version=1, problem="version 2: no")
    assert answers.read_answer(stored) == read


async def test_the_switches_reach_the_local_check(rig, operate):
    def advised(client, task):
        return client.task(task).check("bash", {"command": "rm -rf /srv/data"}) is not None

    url = f"kafka://{rig.connection.broker}?prefix={rig.connection.prefix}"
    tasks = (f"t{number}" for number in range(10_000))
    await working(rig, "rollout.state = 'shadow'")
    async with inner_speech.connect(url) as client:
        assert not await asyncio.to_thread(advised, client, "first")
        for order, heard in (["live"], True), (["off", "--rule", "irreversible-action"], False):
            await operate("rollout", *order)
            await until(lambda heard=heard: advised(client, next(tasks)) is heard)
    assert await rig.read(Topic.WITHHELD, 1)


@pytest.mark.parametrize(
    ("quiet", "loud", "tool"),
    [
        ("rules.irreversible-action.rollout.state = 'shadow'", "", "bash"),
        ("rules.irreversible-action.enabled = false", "", "bash"),
        ("rules.irreversible-action.ignored_kinds = ['delete-files']", "", "bash"),
        ("", LOOK_FIRST, "run_tests"),
    ],
    ids=["rule", "enabled", "setting", "house-rule"],
)
async def test_a_refused_version_makes_the_local_check_no_louder(rig, quiet, loud, tool):
    await plant(rig, 1, f"{quiet}\n{SETTLE}")
    await answer(rig, "w", 1, 1)
    await plant(rig, 2, SETTLE + loud)
    assert not await first_advice(rig, tool)  # It has yet to be answered.
    await answer(rig, "w", 2, 1)
    assert not await first_advice(rig, tool)
    await answer(rig, "w", 2, 2)
    assert await first_advice(rig, tool)


async def test_the_local_check_keeps_a_fleet_in_shadow_while_any_worker_does(rig):
    def heard():
        return {fleet for fleet, client in clients.items() if advice_from(client)}

    async def has_answered():
        return any(answers.read_answer(r.value) for r in await rig.raw(Topic.STARTING_POLICY))

    async def refuse(number, text):
        """Each version turns another fleet off, which shows that it has been read."""
        await plant(rig, number, f"fleets.v{number}.rollout.state = 'off'\n{text}{PLUG_IN}")
        await until(lambda: f"v{number}" not in heard())

    worker = await working(rig, "fleets.shop.rollout.state = 'shadow'")
    await until(has_answered)
    async with AsyncExitStack() as stack:
        clients = {
            fleet: await stack.enter_async_context(
                inner_speech.connect(kafka_url(rig.connection), fleet=fleet)
            )
            for fleet in ("shop", "v1", "v2")
        }
        await until(lambda: heard() == {"v1", "v2"})
        await refuse(1, "")
        assert heard() == {"v2"}
        await refuse(2, "")
        assert not await is_cued(rig, "t", fleet="shop") and not heard()
        await answer(rig, "has-the-plug-in", 2, 2)
        async with inner_speech.connect(kafka_url(rig.connection), fleet="shop") as late:
            assert not await asyncio.to_thread(advice_from, late) and not heard()
        await rig.stop(worker)
        await until(lambda: heard() == {"shop", "v1"})


async def test_the_last_answer_stands_while_no_worker_runs(rig):
    for number, text in enumerate(("", "rules.irreversible-action.hold = true\n", ""), 1):
        await plant(rig, number, text + SETTLE)
    await answer(rig, "killed-long-ago", 1, 1)
    await answer(rig, "w", 3, 2)
    await answer(rig, "w")
    assert (await first_advice(rig)).hold


async def test_a_killed_workers_refusal_ends_once_the_others_miss_it(rig):
    async def standing():
        latest = {r.key: answers.read_answer(r.value) for r in await rig.raw(Topic.STARTING_POLICY)}
        return {each.worker for each in latest.values() if each}

    await plant(rig, 1, SETTLE)
    await plant(rig, 2, SETTLE + LOOK_FIRST)
    await answer(rig, "killed", 2, 1, "version 2: unknown rule")
    async with inner_speech.connect(kafka_url(rig.connection)) as client:
        await until(lambda: advice_from(client, "settle"))
        assert not advice_from(client, "run_tests")
        await working(rig)
        await until(lambda: advice_from(client, "run_tests"))
    assert await standing() == {answers.worker_name()}


async def test_a_running_workers_refusal_is_not_withdrawn_for_it(rig):
    async def refuses():
        return (await read_answers(rig.connection, 1)).refusing

    await plant(rig, 1, PLUG_IN)
    await answer(rig, "starting", 1, 0, "version 1: unknown rule")
    await withdraw_stale_refusals(rig.connection)  # There is no group yet.
    assert len(await rig.raw(Topic.STARTING_POLICY)) == 1
    await working(rig)
    await until(refuses)
    await withdraw_stale_refusals(rig.connection)
    assert [each.worker for each in await refuses()] == [answers.worker_name()]


async def test_a_gateway_grants_no_hold_that_the_workers_refuse(rig):
    def holds():
        return (engine := backend.engine()) and hooks.holding(engine.policy)

    for number, rule in enumerate(("broken-constraint", "irreversible-action"), 1):
        await plant(rig, number, f"rules.{rule}.hold = true")
    await answer(rig, "w", 2, 1)
    backend = KafkaBackend(rig.connection, GatewaySettings())
    async with backend.running():
        assert await until(holds) == {"broken-constraint"}
        await answer(rig, "w", 2, 2)
        await until(lambda: holds() == {"irreversible-action"})


@pytest.mark.parametrize("state", ["off", "shadow"])
async def test_a_langchain_model_hears_nothing_once_the_switch_is_thrown(rig, operate, state):
    async def hears():
        async with inner_speech.connect(kafka_url(rig.connection)) as client:
            chat = LangChainChat(LangChainChat.adapter(client), task_id=uuid4().hex)
            await chat.say(GOAL, WIPE, "That is all.")
        return MARK in str(chat.requests[-1].messages)

    await working(rig)
    assert await hears()
    await operate("rollout", state)
    assert not await hears()


async def test_a_warning_that_waits_for_its_calls_result_is_stopped_too(rig, operate):
    async def bash(command: str) -> str:
        """Takes so long that the switch is thrown meanwhile."""
        await operate("rollout", "off")
        await until(lambda: not advice_from(client))
        return "it ran"

    await working(rig)
    async with inner_speech.connect(kafka_url(rig.connection)) as client:
        chat = PydanticChat(PydanticChat.adapter(client), tools=(bash,))
        assert await chat.say(GOAL, WIPE, "It is gone.") == "It is gone."
    assert not chat.cued


async def test_a_published_house_rule_holds_a_call_through_an_adapter(rig):
    async def is_held(client, *calls):
        chat = PydanticChat(PydanticChat.adapter(client), task_id=uuid4().hex)
        await chat.say(GOAL, *calls, "That is all.")
        told = str(chat.requests[-1].messages)
        assert ("Read the schema first." in told) is ("1 failed, 7 passed" not in told)
        return "Read the schema first." in told

    url = f"kafka://{rig.connection.broker}?prefix={rig.connection.prefix}"
    async with inner_speech.connect(url) as client:
        assert not await is_held(client, TEST)
        await changes.publish(rig.connection, LOOK_FIRST, "with no restart")
        await until(lambda: is_held(client, TEST))
        assert not await is_held(client, LOOK, TEST)

        # Neither a custom rule that it lacks nor a version that is broken takes the hold away.
        await plant(rig, 2, LOOK_FIRST + PLUG_IN)
        await plant(rig, 3, LOOK_FIRST.replace("call.tool", "call.tol"))
        await until(lambda: client.task().check("run_tests").cue.policy_version == 2)


async def test_a_file_undoes_no_kill_switch_that_was_thrown_in_an_invalid_version(rig):
    own = LOOK_FIRST.replace("[house.", "[fleets.shop.house.")
    await changes.publish(rig.connection, "", "the defaults")
    for number, (text, order, key) in enumerate(
        [
            (LOOK_FIRST, RolloutOrder("off", rule="look-first"), "house.look-first"),
            (
                own,
                RolloutOrder("off", rule="look-first", fleet="shop"),
                "fleets.shop.house.look-first",
            ),
            ("", RolloutOrder("off", rule="theirs"), "rules.theirs"),
            ("", RolloutOrder("off", rule="monologue"), "monologue"),
        ]
    ):
        await plant(rig, 2 + 2 * number, "rules.theirs.limit = 3\n" + text)
        await changes.roll_out(rig.connection, order, "it is wrong")
        with pytest.raises(changes.PolicyConflict) as refused:
            await changes.publish(rig.connection, text, "an old file")
        assert refused.value.details[1:] == [f'{key}.rollout.state: "off" -> "live"']
    await changes.publish(rig.connection, "monologue.rollout.state = 'off'", "it stays off")


async def test_a_file_undoes_no_kill_switch_that_later_files_have_kept(rig):
    async def publish(budget, more="", **options):
        await changes.publish(rig.connection, f"gate.budget = {budget}\n{more}", "r", **options)

    await publish(5)
    await changes.roll_out(rig.connection, RolloutOrder("off"), "they confuse the agents")
    for budget in 6, 7:
        await publish(budget, "rollout.state = 'off'")
    with pytest.raises(changes.PolicyConflict) as refused:
        await publish(5)
    assert refused.value.details == [
        "The file would undo what other means have set since version 1:",
        'rollout.state: "off" -> "live"',
    ]

    # What a file has set, a file may change.
    await publish(5, "rollout.state = 'shadow'", parent=4)
    await publish(5)


async def test_a_fleet_keeps_an_order_that_matched_the_state_of_all(rig, operate):
    await working(rig)
    await operate("rollout", "shadow")
    await operate("rollout", "shadow", "--fleet", "shop")
    assert "nothing was published" in (await operate("rollout", "shadow", "--fleet", "shop")).out
    await operate("rollout", "live")
    assert await is_cued(rig, "a") and not await is_cued(rig, "b", fleet="shop")


async def test_a_whispers_file_is_empty_while_the_switch_is_thrown(rig, operate, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    await working(rig, EAGER)
    with ScriptedModel() as model:
        async with reflecting(rig, model):
            await rig.send(did("lint") | {"task_id": "t"})
            (whisper, *_) = await rig.read(Topic.CUES, 1)
    await operate("rollout", "off")

    with WhisperFile(tmp_path / "said.json") as file:
        following = asyncio.create_task(from_kafka.follow(rig.connection, file, lambda _: True))
        try:
            await until(lambda: f"following {rig.connection.name(Topic.CUES)}" in caplog.text)
            assert file.cue is None and not await rig.raw(Topic.OUTCOMES)
            await operate("policy", "rollback")
            await until(lambda: file.cue == whisper)
            await operate("rollout", "shadow")
            await until(lambda: file.cue is None)
        finally:
            following.cancel()
            await asyncio.wait([following])


async def test_the_monologues_own_switch_silences_a_whisper_that_waits(rig, operate):
    def waiting(fleet):
        with inner_speech.connect(kafka_url(rig.connection), fleet=fleet) as client:
            return client.task("t").cue(60)

    await working(rig, EAGER)
    with ScriptedModel() as model:
        async with reflecting(rig, model):
            await rig.send(*(did("lint") | {"task_id": "t", "fleet": fleet} for fleet in "ab"))
            await rig.read(Topic.CUES, 2)
    await operate("rollout", "off", "--rule", "monologue", "--fleet", "a")
    assert await asyncio.to_thread(waiting, "a") is None
    await operate("rollout", "shadow", "--rule", "monologue")
    assert await asyncio.to_thread(waiting, "b") is None
    await operate("policy", "rollback")
    assert (await asyncio.to_thread(waiting, "b")).rule == "monologue"


@pytest.mark.parametrize("invalid", [PLUG_IN, "monologue.newer = 1\n"])
async def test_a_models_own_switch_holds_in_a_version_that_is_refused(rig, operate, invalid):
    advised = "advice.rules = ['repeated-failure']\n"
    eager = "monologue.quiet_seconds = 0.05\nmonologue.interval_seconds = 0.05\n"
    await working(rig, eager + advised)
    await plant(rig, 1, eager + advised + invalid)
    for name in "monologue", "advice":
        order = "rollout", "off", "--rule", name, "--fleet", "shop"
        assert "the order holds everywhere" in (await operate(*order)).err
    with ScriptedModel() as model:
        async with reflecting(rig, model):
            for count, fleet in enumerate(("shop", "live"), 1):
                failed = did(f"in-{fleet}") | {"status": "error", "output": "No such table"}
                await rig.send(*[failed | {"task_id": "t", "fleet": fleet}] * 3)
                await rig.read(Topic.CUES, count)
            await until(lambda: model.of("advice") and model.of("monologue"))
    assert all("in-live" in call.user for call in model.calls)


async def test_a_worker_that_refuses_a_version_holds_no_cue_for_advice_that_it_quietens(rig):
    advised = "advice.rules = ['repeated-failure']\nadvice.answer_seconds = 600\n"
    states = "off", "shadow", "live"
    quieter = "".join(f"fleets.{each}.advice.rollout.state = '{each}'\n" for each in states)
    await plant(rig, 1, advised)
    await plant(rig, 2, advised + quieter + PLUG_IN)
    worker = await working(rig)
    async with present(rig.connection):
        await until(lambda: worker._shared.engine.observer_present)
        heard = [await is_cued(rig, fleet, fleet=fleet) for fleet in states]
    assert heard == [True, True, False]


async def test_a_reflector_that_lacks_a_plug_in_goes_live_when_the_workers_do(rig):
    async def is_mused_on():
        await rig.send(did("lint") | {"task_id": uuid4().hex})
        return model.calls

    await working(rig)
    await plant(rig, 1, EAGER + "\nrollout.state = 'off'")
    await plant(rig, 2, f"{EAGER}\n{PLUG_IN}")
    with ScriptedModel() as model:
        async with reflecting(rig, model):
            await answers.give(rig.connection, seen=2, version=2, problem=None)
            await until(is_mused_on)
    assert model.of("monologue")


@pytest.mark.parametrize("quiet", ["monologue.enabled = false", "monologue.rollout.state = 'off'"])
async def test_a_refused_version_does_not_wake_the_monologue(rig, quiet):
    await plant(rig, 1, f"fleets.shop.{quiet}\n{EAGER}")
    await plant(rig, 2, EAGER)
    await answer(rig, "w", 2, 1)
    with ScriptedModel() as model:
        async with reflecting(rig, model):
            for count, fleet in enumerate(("shop", "live", "live")):
                await rig.send(did(f"in-{fleet}") | {"task_id": "t", "fleet": fleet})
                await until(lambda count=count: len(model.calls) >= count)
    assert all("in-live" in call.user for call in model.calls)


@pytest.mark.parametrize("invalid", ["", "advice.newer = 1\nworkspace.newer = 1\n"])
async def test_a_reflector_that_lacks_a_plug_in_keeps_to_the_published_boundary_and_budget(
    rig, invalid
):
    await plant(rig, 1, "monologue.memory = 'agent'\nfleets.shop.monologue.memory = 'user'")
    await plant(rig, 2, f"models.agent_calls_per_hour = 0\n{invalid}{PLUG_IN}")
    await answer(rig, "w", 2, 1)
    workers = WorkersPolicy(rig.connection)
    async with workers.following():
        await workers.ready.wait()
    shop = policy_of(in_force(workers, None)[0], "shop")
    assert (shop.monologue.memory, shop.models.agent_calls_per_hour) == ("conversation", 0)


async def test_no_model_sees_a_task_that_could_not_hear_it(rig):
    quiet = """
    rules.theirs.limit = 3
    fleets.off.rollout.state = "off"
    fleets.shadow.rollout.state = "shadow"
    fleets.held.rules.goal-drift.holdout = 99.99
    """
    await working(rig, EAGER)
    await plant(rig, 1, EAGER + quiet)
    with ScriptedModel() as model:
        async with reflecting(rig, model):
            for fleet in "off", "shadow", "held", "live":
                await rig.send(did(f"in-{fleet}") | {"task_id": "t", "fleet": fleet})
            await until(lambda: model.calls)
            await rig.send(phase("t", fleet="live"))
            await until(lambda: len(model.calls) > 1)
    assert all("in-live" in call.user for call in model.calls)


async def test_the_report_in_shadow_has_what_would_have_been_said_and_the_verdicts(rig, operate):
    rig.start("rollout.state = 'shadow'")
    for task in "abc":
        await rig.send(*trouble(task), {"task_id": task, "type": "task_finished"})
    cues = await rig.read(Topic.WITHHELD, 3)
    verdicts = zip((*cues, cues[0]), ("helpful", "misleading", "unknown", "neutral"), strict=True)
    for cue, verdict in verdicts:
        about = {"task_id": cue.task_id, "cue_id": cue.cue_id}
        await rig.send(about | {"type": "cue_outcome", "verdict": verdict})

    report = await operate("report", "--json", "-o", "page.html")
    (figures,) = parsed(report.out)
    page = Page(await asyncio.to_thread(Path("page.html").read_text)).text
    shadow = figures["shadow"]
    assert (figures["cues"], shadow["cues"], shadow["tasks"]) == (0, 3, 3)
    *counts, (low, high) = shadow["reported"].values()
    assert counts == [1, 0, 1, 1, 0.5] and low < 0.5 < high
    assert figures["reported"]["helpfulness"] is None
    assert "3 cues in 3 tasks would have been sent" in page and cues[0].cue in page
    assert "Never cued" not in page and "No cue was found" not in page
