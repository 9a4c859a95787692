"""Ordinary traffic, with four things planted in it."""

import json
from datetime import timedelta

from inner_speech import wire
from inner_speech.sandbox import fleet

SECRET = "ghp_" + "a1B2c3D4e5" * 4
PAYING = {"type": "action", "tool": "charge_card", "args": {"order": 7}, "status": "error"}
PAYING |= {"output": f"declined for {SECRET}\x1b[2J", "usage": {"input_tokens": 100}}
PAID = PAYING | {"status": "ok", "output": "paid"}
END = {"type": "task_finished", "outcome": "success"}
STRICTER = "[rules.repeated-failure]\nsame_error = 5\nsame_kind = 5\nin_a_row = 5\n"


def task(task_id, *events, minute=0, **fields):
    at = fleet.START + timedelta(minutes=minute)
    events = ({"type": "task_started", "goal": "=Serve the customer."}, *events)
    return [
        {"task_id": task_id, "fleet": "shop", "at": (at + timedelta(seconds=n)).isoformat()}
        | fields
        | event
        for n, event in enumerate(events)
    ]


def call(tool, error=None):
    result = {"status": "error", "output": error} if error else {"status": "ok", "output": "fine"}
    return {"type": "action", "tool": tool, "args": {"id": 1}, **result}


def planted():
    events = task("stuck", *[PAYING] * 6) + task("mended", *[PAYING] * 3, PAID)
    for n in range(48):
        # A slow fault that no task dwells on, and one that only the second release has.
        slow = call("get_rates", "503 Service Unavailable" if n % 4 == 0 else None)
        new = call("get_label", "404 Not Found: no such template" if n >= 24 and n % 4 else None)
        who = {"release": "r2" if n >= 24 else "r1", "model": "small" if n % 8 < 4 else "large"}
        events += task(f"order-{n}", slow, new, END, minute=n, **who)
    return events


def traffic():
    return [json.loads(wire.to_json(e)) for e in fleet.generate(60, trouble=0.5)] + planted()


def saved(folder, records, name="runs.jsonl"):
    (folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))
    return folder / name


def ask(cli, *arguments):
    status, out, err = cli(*arguments, "--json")
    assert status == 0, err
    return [json.loads(line) for line in out.splitlines()]


def check_planted(cli, *source):
    """Each command finds just what was planted, whatever the source."""
    [stuck] = ask(cli, "stuck", *source)
    assert [stuck[key] for key in ("task_id", "seconds", "calls", "tokens")] == ["stuck", 3, 3, 300]
    assert [said["workspace_revision"] for said in stuck["said"]] == [4, 6]

    label, rates, card = ask(cli, "troubles", *source, "--fleet", "shop")
    found = [(each["tool"], each["tasks"], each["trend"]) for each in (label, rates, card)]
    assert found[:2] == [("get_label", 18, "new"), ("get_rates", 12, "steady")]
    shares = [each for t in (label, rates) for each in t["releases"] + t["models"]]
    assert [(s["name"], s["tasks"], s["of_tasks"]) for s in shares if s["stands_out"]] == [
        ("r2", 18, 24)
    ]
    assert (card["tasks"], card["calls"], card["tokens"]) == (2, 9, 900)

    entries = ask(cli, "explain", *source, "--task", "shop/mended")
    assert [entry["workspace_revision"] for entry in entries if "cue" in entry] == [4]
    assert len(entries) == 5 and "start" not in entries[0]
    assert SECRET not in json.dumps([stuck, card, entries])
    return entries[3]["cue"]["cue_id"]


def check_report(report):
    releases = [
        (r["name"], r["events"], r["finished_tasks"], r["cues"]) for r in report["releases"]
    ]
    assert releases == [("r1", 96, 24, 0), ("r2", 96, 24, 0), (None, 12, 0, 3)]
    assert [each["name"] for each in report["models"]] == ["large", "small", None]
    assert report["tokens"] == 1_000
