"""Whether the settings, the brokers, the topics and the rights are as they should be."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from typing import Final

from inner_speech.bus import Connection, Topic
from inner_speech.bus.registry import NOT_FOUND, RECORDS, Registry
from inner_speech.bus.rights import RIGHTS, Right, Role, lacking, listing, remedy_for
from inner_speech.operations.doctor.findings import (
    Diagnosis,
    Subject,
    ok,
    problem,
    some,
    unseen,
    warning,
)
from inner_speech.operations.topics.drift import MISSING, compare
from inner_speech.operations.topics.planning import survey

_VITAL: Final = (
    *(Topic.EVENTS, Topic.OUTCOMES, Topic.FORWARDED, Topic.CANDIDATES, Topic.STATE),
    *(Topic.SIGNALS, Topic.EVIDENCE, Topic.POOLS, Topic.POLICY, Topic.REVIEWS),
)
"""With the wrong partitions or clean-up in one of these, records are lost or work stops."""
_REGISTRY_ANSWERS: Final[dict[int | str | None, tuple[str, str]]] = {
    401: ("refuses the credentials", "check INNER_SPEECH_SCHEMA_REGISTRY_USERNAME and _PASSWORD"),
    403: ("lets this user read none of our subjects", "grant it the right to read them"),
    429: ("limits our requests", "try again, or raise its quota"),
}
_NOT_A_REGISTRY: Final = (
    "does not answer as one",
    "check the scheme, port and path of INNER_SPEECH_SCHEMA_REGISTRY_URL, and any proxy before it",
)


def settings(connection: Connection) -> Iterator[Diagnosis]:
    protocol, mechanism = connection.security_protocol, connection.sasl_mechanism
    for kind, given in (
        ("SASL", connection.sasl_username or connection.sasl_token_file),
        ("SSL", connection.ssl_ca_file or connection.ssl_cert_file),
    ):
        if given and kind not in protocol:
            yield warning(
                f"the INNER_SPEECH_{kind}_* settings are not used with {protocol}",
                "set INNER_SPEECH_SECURITY_PROTOCOL, or remove them",
            )
    if protocol == "SASL_PLAINTEXT" and not mechanism.startswith("SCRAM"):
        yield warning(f"{mechanism} sends its secret in the clear", "use SASL_SSL")


async def registry(subject: Subject) -> AsyncIterator[Diagnosis]:
    if not (found := Registry.of(subject.cluster.connection)):
        return
    used = [t for t in RECORDS if subject.may("Read", t) or subject.may("Write", t)]
    used = used or [Topic.EVENTS]
    statuses = await asyncio.gather(*map(found.obstacle, used))
    unserved = [found.subject(t) for t, status in zip(used, statuses, strict=True) if status]
    failures = [status for status in statuses if status not in (None, 403, *NOT_FOUND)]
    if not unserved:
        yield ok("the schema registry serves our schemas")
    elif failures or set(statuses) == {403}:
        status = (failures or statuses)[0]
        is_down = not isinstance(status, int) or status >= 500
        other = ("fails", "check that it runs, and the INNER_SPEECH_SCHEMA_REGISTRY_* settings")
        text, remedy = _REGISTRY_ANSWERS.get(status, other if is_down else _NOT_A_REGISTRY)
        shown = f"HTTP {status}" if isinstance(status, int) else status
        yield problem(f"the schema registry at {found.url} {text} ({shown})", remedy)
    elif all(status in NOT_FOUND for status in statuses):
        text = "the schema registry has no schema of ours, or hides them from this user"
        yield Diagnosis("skipped", text, "start a worker, or grant the right to read them")
    else:
        yield warning(
            f"the schema registry lacks {some(unserved)}, or hides that from this user",
            "grant the right to read each, and start a worker to register any that is missing",
        )


async def broker(subject: Subject) -> AsyncIterator[Diagnosis]:
    connection, layout = subject.cluster.connection, subject.layout
    protocol = connection.security_protocol
    how = f"{protocol} and {connection.sasl_mechanism}" if "SASL" in protocol else protocol
    answers = await subject.cluster.versions(layout)
    if silent := [layout.brokers[node] for node, answer in answers.items() if answer is None]:
        yield problem(
            f"no answer from {some(silent)}, which the cluster lists",
            "start that broker, or make its advertised.listeners reachable from here",
        )
    else:
        count = "1 broker answers" if len(answers) == 1 else f"{len(answers)} brokers answer"
        yield ok(f"{count} at {connection.broker}, over {how}")

    configs = await subject.cluster.configs(layout.existing)
    stuck, thin = [], []
    for topic, found in layout.existing.items():
        least = int(configs.get(topic, {}).get("min.insync.replicas", 1))
        for number, partition in enumerate(found.partitions):
            if partition.leader < 0 or partition.in_sync < min(least, partition.assigned):
                stuck.append((topic, number))
            elif partition.in_sync < partition.assigned:
                thin.append((topic, number))
    if stuck:
        yield problem(
            f"too few replicas are in sync to write to {subject.places(stuck)}",
            "start the brokers that are down; workers wait, and lose nothing",
        )
    if thin:
        yield warning(
            f"a replica is out of sync in {subject.places(thin)}",
            "start the broker that is down, or let it catch up, before you stop another",
        )


async def topics(subject: Subject) -> AsyncIterator[Diagnosis]:
    found = await survey(subject.cluster, subject.layout)
    plan = compare(subject.cluster.connection, found)
    if missing := [subject.name(d.topic) for d in plan.drifts if d.what == MISSING]:
        yield problem(
            f"missing: {some(missing)}",
            "check --prefix, or run `inner-speech topics apply` as an operator",
        )
    alike = defaultdict(list)
    for d in plan.drifts:
        if d.what != MISSING:
            shown = f"{d.what} of {subject.name(d.topic)} is {d.found} and not {d.wanted}"
            grave = d.what in ("partitions", "cleanup.policy") and d.topic in _VITAL
            alike[grave, d.refusal].append(shown)
    for (grave, refusal), shown_all in alike.items():
        remedy = refusal or "run `inner-speech topics plan`, and then `apply`"
        yield (problem if grave else warning)(some(shown_all), remedy)
    if found.configs and not plan.drifts:
        yield ok(
            f"{len(found.configs)} as declared, with {plan.partitions} partitions and "
            f"replication {plan.replication}"
        )
    if plan.limits:
        limited = [f"{limit.setting} of {subject.name(limit.topic)}" for limit in plan.limits]
        yield ok(f"the broker's limits decide {some(limited)}; `inner-speech topics plan` has each")
    if unread := len(Topic) - len(found.configs) - len(missing):
        yield unseen(f"the settings of {unread} topics")


async def rights(subject: Subject) -> AsyncIterator[Diagnosis]:
    prefix, role = subject.cluster.connection.prefix, subject.role
    every = [right for rights in RIGHTS.values() for right in rights]
    absent = set(await lacking(subject.cluster, subject.layout, every))
    lacks = {r: [right for right in RIGHTS[r] if right in absent] for r in Role}
    if not absent:
        text = "this user may do everything, as anyone may on a cluster without ACLs"
        remedy = f"give it only what `inner-speech topics acls {role}` prints"
        yield warning(text, remedy) if role else ok(text)
        return
    if role is None:
        if fitting := [r for r in Role if not lacks[r]]:
            yield ok(f"enough for: {', '.join(fitting)}")
            return
        role = min(Role, key=lambda r: len(lacks[r]) / len(RIGHTS[r]))
    if lacks[role]:
        which = f"the role {role}" if subject.role else f"the nearest role, {role},"
        yield problem(f"{which} lacks {listing(lacks[role], prefix)}", remedy_for(role))
    else:
        yield ok(f"enough for: {role}")
    writes = [Right("Write", "topic", topic) for topic in Topic if subject.may("Write", topic)]
    if subject.role and (extra := [right for right in writes if right not in RIGHTS[role]]):
        yield warning(
            f"more than the role {role} needs: {listing(extra, prefix)}",
            "remove that with `kafka-acls.sh --remove`, unless this user has a second role",
        )
