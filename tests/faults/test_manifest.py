"""What the partitions' traces say of a snapshot."""

from types import SimpleNamespace

import msgspec
import pytest

from inner_speech.bus import Topic
from inner_speech.bus.rights import TRANSACTED
from inner_speech.worker.kafka.leaders import Trace
from inner_speech.worker.kafka.manifest import Manifest, is_visible, manifest_of

GOLDEN = b'{"format":1,"producer":7,"epoch":2,"sequences":[["cues",0,5],["forwarded",3,0]]}'
MANIFEST = Manifest(producer=7, epoch=2, sequences=[("cues", 0, 5), ("forwarded", 3, 0)])
UNTOLD = object()


def read(*headers):
    return manifest_of(SimpleNamespace(headers=list(headers)))


def test_the_first_format_stays_as_released():
    assert msgspec.json.encode(MANIFEST) == GOLDEN
    assert read(("manifest", GOLDEN)) == MANIFEST
    assert read(("manifest", GOLDEN.replace(b"{", b'{"added":1,'))) == MANIFEST


@pytest.mark.parametrize("value", [None, b"\xff", GOLDEN.replace(b":1,", b":2,")])
def test_a_manifest_that_is_damaged_or_newer_is_as_good_as_none(value):
    assert read(("manifest", value)) is read() is None


@pytest.mark.parametrize(
    ("cues", "forwarded", "visible"),
    [
        (Trace(2, 5), Trace(2, 0, 9), True),
        (Trace(2, 5), UNTOLD, True),
        (Trace(2, 5, 40), Trace(2, 0, 9), False),
        (Trace(2, 4), Trace(2, 0, 9), False),
        (Trace(3, -1), UNTOLD, False),
        (None, Trace(2, 0, 9), False),
        (Trace(2, 5, 40), UNTOLD, None),
    ],
    ids=[
        "one committed",
        "one committed and one untold",
        "all open",
        "only an earlier snapshot committed",
        "one aborted",
        "one never reached",
        "one open and one untold",
    ],
)
def test_a_snapshot_is_visible_only_where_all_its_records_are_closed(cues, forwarded, visible):
    traces = {("p.cues", 0): cues, ("p.forwarded", 3): forwarded}
    told = {where: trace for where, trace in traces.items() if trace is not UNTOLD}

    assert is_visible(MANIFEST.expected("p"), told) is visible


def test_a_hanging_transaction_is_looked_for_in_all_topics_but_those_of_other_writers():
    assert set(Topic) - set(TRANSACTED) == {
        *("events", "outcomes", "policy", "reviews", "starting-policy", "presence"),
        *("reflections", "memories", "histories", "reflector-state", "spending", "orders"),
    }
