import pytest

from inner_speech.facts.layout import tidied
from inner_speech.facts.speech.goals import listed_in


@pytest.mark.parametrize(
    ("goal", "criteria", "constraints"),
    [
        (
            "Move the shop.\n\n## Acceptance criteria\n\n1. Orders arrive\n2) Stock adds up\n\n"
            "**Constraints:**\n- Never touch billing/\n\nNotes:\n- It is slow",
            ("Orders arrive", "Stock adds up"),
            ("Never touch billing/",),
        ),
        ("Tidy up.\r\n- [ ] Logs rotate\r\n- [x] Disk is bigger", ("Logs rotate",), ()),
        ("Sail.\nDone when: we dock; all are ashore", ("we dock", "all are ashore"), ()),
        ("Sail.\nDo not:\n* Edit the charts", (), ("Do not edit the charts",)),
        (
            "迁移订单。\n验收标准\uff1a\n1、订单可查\n约束\n- 不要改账单",
            ("订单可查",),
            ("不要改账单",),
        ),
        ("Migra.\nCriterios de aceptación:\n- Llegan pedidos", ("Llegan pedidos",), ()),
        ("Steps to reproduce:\n1. Open it\n2. It crashes", (), ()),
        ("The rules engine drops these:\n- refunds\n- returns", (), ()),
        ("Fix this file:\n```\nrequirements:\n- numpy\n```", (), ()),
        ("Add refs.\nError message requirements:\n- Name the ref", (), ()),
        ("Meet the requirements", (), ()),
    ],
)
def test_a_goal_lists_its_criteria_and_constraints(goal, criteria, constraints):
    assert listed_in(tidied(goal)) == (criteria, constraints)
