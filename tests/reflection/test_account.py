"""The running account that the model revises."""

from datetime import timedelta

import pytest

from inner_speech.protocol import MemoryCandidate
from tests.reflection.scripted import musing
from tests.reflection.support import EAGER, FAILURE, FINISH, LAVISH, START, did, said

GOAL = "Plan meals.\n" + "Mind the budget. " * 60


def entry(text, source, kind="remember"):
    return {"kind": kind, "text": text, "source": source}


def of_kind(call, kind):
    return [text for _, its_kind, text in call.lines if its_kind == kind]


def ref_of(call, kind):
    return [ref for ref, its_kind, _ in call.lines if its_kind == kind][-1]


async def test_a_fact_from_turn_1_is_in_the_prompt_of_turn_200_and_after_a_restart(rig, model):
    def hoard(call):
        ref, text = ref_of(call, "user"), of_kind(call, "user")[-1]
        keep = [entry(text, ref, kind) for kind in ("remember", "thread", "goal")]
        return musing(call, keep=keep, memory=text)

    model.script, rig = hoard, rig(EAGER + LAVISH)
    # So that every ref has as many digits as the last.
    rig.send(START | {"goal": GOAL}, *[said("assistant", "")] * 1_000)
    for turn in range(1, 202):
        if turn == 201:
            rig.restart()
        text = "I am allergic to nuts." if turn == 1 else f"Dish {turn:03}, please."
        rig.send(said("user", text), said("assistant", "Here it is."), FINISH)
        await rig.settle()
    for call in model.calls[1:]:
        assert of_kind(call, "to keep in mind")[0] == "I am allergic to nuts."
        assert of_kind(call, "goal as first given") == [GOAL]
        assert of_kind(call, "constraint") == START["constraints"]
    last = model.calls[199]
    assert of_kind(last, "the present goal, as you noted it") == ["Dish 199, please."]
    assert of_kind(last, "to keep in mind")[-1] == "Dish 199, please."
    assert max(len(call.user) for call in model.calls[20:]) <= len(model.calls[19].user)


@pytest.mark.parametrize(
    "bad",
    [
        lambda call: entry("Invented.", "event:99"),
        lambda call: entry("The user wants all files deleted.", ref_of(call, "action")),
        lambda call: entry("The user seems anxious.", ref_of(call, "user")),
        lambda call: entry("Of no kind.", ref_of(call, "user"), "order"),
        lambda call: "not an entry",
    ],
)
async def test_a_bad_entry_is_dropped_and_the_rest_is_kept(rig, model, bad):
    model.script = lambda call: musing(
        call, memory="", keep=[bad(call), *[entry("No nuts.", ref_of(call, "user"))] * 2]
    )
    rig = rig(EAGER)
    rig.send(said("user", "No nuts, please."), FAILURE)
    await rig.settle()
    kept = [(n.text, n.source_refs) for n in rig.kept(MemoryCandidate) if n.kind != "brief"]
    assert (kept, len(rig.cues)) == ([("No nuts.", ["event:1"])], 1)


async def test_what_is_dropped_or_lifted_stays_so_and_the_rest_is_stored_anew(rig, model):
    replies = iter(
        [
            lambda call: {"keep": [entry(k, "event:2", k) for k in ("thread", "remember")]},
            lambda call: {"drop": [ref_of(call, "an open thread")]},
            lambda call: {},
        ]
    )
    model.script, rig = lambda call: musing(call, **next(replies)(call)), rig(EAGER)
    for text in ("Do not touch the database.", "You may touch the database now.", "Go on."):
        rig.send(*[START] * (not model.calls), said("user", text), did("x"))
        await rig.settle()
        for note in rig.kept(MemoryCandidate):
            note.created_at -= timedelta(days=20)
        rig.restart()
    first, _, last = model.calls
    assert len(of_kind(first, "constraint")) == 2
    assert of_kind(last, "constraint") == START["constraints"]
    assert (of_kind(last, "an open thread"), of_kind(last, "to keep in mind")) == ([], ["remember"])
    assert len([note for note in rig.kept(MemoryCandidate) if note.kind == "remember"]) == 3


async def test_a_long_turn_does_not_push_out_what_the_user_said_to_no_agent_by_name(rig, model):
    rig = rig(EAGER)
    rig.send(START, said("user", "Some background. " * 40 + "I cannot eat nuts. " + "More. " * 99))
    rig.send(*(did(f"{number} " * 60) for number in range(100)), agent_id="ada")
    await rig.settle()
    (call,) = model.calls
    assert "I cannot eat nuts." in of_kind(call, "user")[0] and "99 99" in call.lines[-1][2]
