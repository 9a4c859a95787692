"""The manual, held to the topics and to what a model is really sent."""

import json
import re

from inner_speech.bus import Topic
from inner_speech.bus.topics import declaration
from inner_speech.operations.forgetting.retention import IMPERSONAL, longest_stay
from inner_speech.wire import catalog
from tests.docs.pages import ROOT, table
from tests.reflection.scripted import ScriptedModel
from tests.reflection.support import ASK, EAGER, Rig
from tests.wire.samples import full

TOPICS = ROOT / "docs/reference/topics.md"
SECONDS = {"minute": 60, "hour": 3_600, "day": 86_400}


def seconds(words):
    found = re.match(r"(\d+) (minute|hour|day)", words)
    return found and int(found[1]) * SECONDS[found[2]]


def test_every_topic_is_listed_with_its_declared_retention():
    rows = table(TOPICS, "Topic | Holds")
    assert rows.keys() == set(Topic)
    for topic, config in declaration().configs.items():
        *_, holds, retention, at_most = rows[topic]
        if config["cleanup.policy"] == "compact":
            assert retention == "Compacted", topic
        elif config["retention.ms"] == "-1":
            assert retention == "For ever", topic
        else:
            assert seconds(retention) * 1000 == int(config["retention.ms"]), topic
        assert seconds(at_most) == longest_stay(config), topic
        assert holds.startswith("Nothing") == (topic in IMPERSONAL), topic


def test_the_disk_formula_follows_from_its_table_and_the_declared_retention():
    rows, configs = table(TOPICS, "Topic | Bytes written an event"), declaration().configs
    timed = {name: cells for name, cells in rows.items() if name in configs and cells[-1] != "-"}
    for name, (each, megabytes) in timed.items():
        expected = float(each.replace(",", "")) * int(configs[name]["retention.ms"]) / 1e9
        assert abs(float(megabytes) - expected) < 0.06, name
    total = sum(float(megabytes) for _, megabytes in timed.values())
    assert f"disk = events a second x {total:,.0f} MB" in TOPICS.read_text()


def marked(kind):
    """An event with every field filled, and in each free text a word that names the field."""

    def mark(name, value):
        if isinstance(value, list):
            return [mark(name, each) for each in value]
        if isinstance(value, dict) and name != "args":
            return {
                key: each if key == "status" else mark(name, each) for key, each in value.items()
            }
        return f"zq-{kind}-{name}-zq"

    model = catalog.EVENTS[kind]
    fields = full(model).model_dump(mode="json")
    for name, field in model.model_fields.items():
        if name in ("task_id", "fleet", "agent_id"):
            fields[name] = f"zq-any-{name}-zq"
        elif name == "event_id":
            fields[name] = f"zq-any-{name}-zq-{kind}"
        elif not re.search(
            "Usage|Annotations|Literal|datetime|bool|\\bint\\b", str(field.annotation)
        ):
            fields[name] = mark(name, fields[name])
    return fields


async def test_a_model_is_sent_exactly_the_fields_that_are_listed():
    with ScriptedModel() as model:
        rig = Rig(model.url, EAGER + "models.agent_calls_per_hour = 100")
        rig.tasks.lose_sight(float("inf"))  # So that it cites events by their ids.
        for kind in catalog.EVENTS:
            rig.send(marked(kind))
            await rig.settle()
        whose = {name: f"zq-any-{name}-zq" for name in ("task_id", "fleet", "agent_id")}
        rig.send(ASK, **whose)
        await rig.settle()
        await rig.close()
    assert model.of("observer") and model.of("monologue")
    requests = json.dumps([(call.path, dict(call.headers), call.body) for call in model.calls])
    listed = {
        (kind, field)
        for kind, (fields,) in table(ROOT / "docs/security.md", "Event").items()
        for field in re.findall(r"`(\w+)`", fields)
    }
    assert set(re.findall(r"zq-(\w+)-(\w+)-zq", requests)) == listed
