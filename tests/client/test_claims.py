from datetime import UTC, datetime

import pytest

from inner_speech.client.claims import CLAIM_HEADER, RESERVED_SECONDS, Claims, CueClaim
from inner_speech.client.lives import Lives
from inner_speech.protocol import CueDelivered
from tests.client.support import a_cue

TASK = ("default", "t")


def test_a_reservation_ends_if_its_taker_never_reports_the_delivery():
    claims = Claims(8)
    assert claims.enter(TASK, "c", CueClaim("a", reserves=True), 0)
    assert not claims.enter(TASK, "c", CueClaim("b"), RESERVED_SECONDS - 1)
    assert claims.enter(TASK, "c", CueClaim("b"), RESERVED_SECONDS)
    assert not claims.enter(TASK, "c", CueClaim("a", reserves=True), 10**9)


def test_a_lost_cue_goes_to_one_successor_and_to_none_once_the_agent_has_had_it():
    claims, cue = Claims(8), a_cue("c")
    claims.keep(cue)
    claims.enter(TASK, "c", CueClaim("a"), 0)
    assert claims.within_reach(TASK, (), CueClaim("b"), 1) == ()
    assert claims.within_reach(("other", "t"), (), CueClaim("b", ("a",)), 1) == ()
    assert claims.within_reach(TASK, (), CueClaim("b", ("a",)), 1) == (cue,)
    assert [claims.enter(TASK, "c", CueClaim(taker, ("a",)), 1) for taker in "bc"] == [True, False]
    claims.answered(CueDelivered(task_id="t", cue_id="c"))
    assert claims.within_reach(TASK, (cue,), CueClaim("b"), 2) == ()


def test_a_stored_claim_stays_readable():
    claim = CueClaim("b", ("a",), reserves=True, attempt="1")
    stored = b'{"taker":"b","lost":["a"],"reserves":true,"attempt":"1"}'
    assert claim.header() == (CLAIM_HEADER, stored)
    assert CueClaim.among([("other", b"x"), (CLAIM_HEADER, stored[:-1] + b',"new":1}')]) == claim


@pytest.mark.parametrize("value", [None, b"", b"\xff", b"[]", b'{"taker":"\xff"}', b"[" * 9])
def test_a_header_that_is_no_claim_leaves_a_plain_outcome(value):
    assert CueClaim.among([(CLAIM_HEADER, value)]) is None


@pytest.mark.parametrize("is_delivered", [False, True])
def test_an_outcome_belongs_to_the_cue_before_it_whichever_topic_is_read_first(is_delivered):
    old = a_cue(expires_at=datetime(2030, 1, 1, tzinfo=UTC))
    new = a_cue(expires_at=datetime(2030, 1, 2, tzinfo=UTC))
    task, answers = (old.fleet, old.task_id), [2, 4] if is_delivered else [2]

    lives = Lives(9)
    assert all(lives.is_of_the_latest(task, old.cue_id, time) for time in answers)
    assert [lives.begins_anew(old, 1), lives.begins_anew(new, 3)] == [False, not is_delivered]

    lives = Lives(9)
    assert [lives.begins_anew(old, 1), lives.begins_anew(new, 3)] == [False, True]
    counted = [time for time in answers if lives.is_of_the_latest(task, old.cue_id, time)]
    assert counted == answers[1:]
    assert not lives.begins_anew(new, 5)
