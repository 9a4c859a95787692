from datetime import UTC, datetime

from inner_speech.analysis import incidents
from inner_speech.analysis.incidents import Incidents, Outage, note
from inner_speech.engine import Engine, parse_policy
from inner_speech.protocol import Signal
from inner_speech.protocol.policy import IncidentPolicy

START = 2_000_000_000


def signal(task, second=0, fleet="default", signature=7):
    at = datetime.fromtimestamp(START + second, UTC)
    return Signal(
        task_id=task, fleet=fleet, signature=signature, kind="throttled", approach="get", at=at
    )


def pool(policy="[incidents]\ntasks = 3\n"):
    engine = Engine(parse_policy(policy))
    return engine, Incidents(engine)


def changes(pool, signals):
    return [incident for each in signals for incident in pool.add(each)]


def test_distinct_tasks_raise_one_incident_and_one_task_never_does():
    engine, outages = pool()

    assert changes(outages, [signal("a")] * 50 + [signal("b")]) == []
    (incident,) = changes(outages, map(signal, "cdefg"))

    assert (incident.status, incident.tasks) == ("open", 3)
    assert incident.example_task_ids == ["a", "b", "c"]
    assert set(engine.incidents) == {("default", 7)}


def test_fleets_errors_and_windows_do_not_add_up():
    _, outages = pool()
    apart = [signal("a"), signal("b", fleet="other"), signal("c", signature=8), signal("d")]
    slow = [signal(f"t{n}", 100 + 31 * n) for n in range(20)]

    assert changes(outages, apart + slow) == []


def test_an_incident_stays_open_while_any_task_meets_it_and_the_next_is_a_new_one():
    engine, outages = pool()
    (opened,) = changes(outages, [*map(signal, "abc"), signal("d", 100)])

    assert outages.tick(START + 219) == []
    (cleared,) = outages.tick(START + 220)

    assert (cleared.incident_id, cleared.status, cleared.tasks) == (
        opened.incident_id,
        "cleared",
        4,
    )
    assert not engine.incidents
    (again,) = changes(outages, (signal(task, 300) for task in "abc"))
    assert again.incident_id != opened.incident_id


def test_a_fleet_has_its_own_threshold():
    _, outages = pool("[fleets.small.incidents]\ntasks = 2\n")
    signals = [signal(task, fleet=fleet) for fleet in ("large", "small") for task in "ab"]

    assert [incident.fleet for incident in changes(outages, signals)] == ["small"]


def test_signals_older_than_the_window_leave_no_trace_and_future_ones_count_as_now():
    outage, policy = Outage("default", 7), IncidentPolicy(tasks=2)

    assert not any(note(outage, signal(task), policy, START + 61) for task in "abc")
    assert not outage.seen
    note(outage, signal("a", 10**6), policy, START)
    assert incidents.deadline(outage, policy) == START + 60


def test_an_open_incident_stops_counting_at_its_limit(monkeypatch):
    monkeypatch.setattr(incidents, "COUNTED_TASKS", 5)
    outage = Outage("default", 7)

    for n in range(20):
        note(outage, signal(f"t{n}", n), IncidentPolicy(tasks=2), START + n)

    assert (len(outage.seen), outage.last_seen) == (5, START + 19)
