import json
import os
import re
import shutil
import subprocess
from contextlib import closing

import pytest

from inner_speech import wire
from inner_speech.analysis.replay import Replay
from inner_speech.analysis.report import from_replay
from inner_speech.analysis.report.ledger import ReportLedger
from inner_speech.analysis.report.page import REASONS, render
from inner_speech.analysis.report.summary import ReportScope
from inner_speech.engine import Engine
from inner_speech.protocol import Silence
from tests.analysis.report.support import Page, trials
from tests.cli.conftest import cli  # noqa: F401
from tests.cli.support import calm, parsed, stuck

HOSTILE = "\"'></bdi></svg><script>document.title='run'</script><img src=x onerror=x>\u202e\x1b"
NOON = "2026-03-01T12:00:00Z"


@pytest.fixture
def report(cli, tmp_path):  # noqa: F811
    def run(records, *arguments, policy=""):
        (tmp_path / "run.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
        (tmp_path / "policy.toml").write_text(policy)
        options = ("--json", "-o", "page.html", "--policy", "policy.toml", *arguments)
        result = cli("report", "run.jsonl", *options)
        assert result.status == 0, result.err
        return json.loads(result.out), (tmp_path / "page.html").read_text(encoding="utf-8")

    run.cli = cli
    return run


def task(task_id, failures=3, outcome="failure", output="No such table", **fields):
    end = {"task_id": task_id, "type": "task_finished", "outcome": outcome}
    return [record | fields for record in (*stuck(task_id, failures, output=output), end)]


def recovering(task_id):
    *trouble, end = task(task_id)
    return [*trouble, trouble[-1] | {"status": "ok", "output": "Deployed"}, end]


def everything(name):
    """A summary that has `name` in every section of the page, and that page."""
    named = {"fleet": name, "at": NOON}
    records = [r for n in range(60) for r in task(f"{name}{n}", **named)]
    outage = {
        "type": "action",
        "tool": name,
        "status": "error",
        "output": "503 Service Unavailable",
    }
    records += [outage | named | {"task_id": f"o{n}"} for n in range(50)]
    first = Replay(Engine())
    cues = [cue for record in records if (cue := first.apply(wire.parse_input(record)).cue)]
    said = {"type": "cue_outcome", "verdict": "misleading", "outcome": name, "fleet": name}
    records += [said | {"task_id": cue.task_id, "cue_id": cue.cue_id} for cue in cues]
    with closing(ReportLedger(ReportScope(name))) as ledger:
        from_replay.gather(map(wire.parse_input, records), Replay(Engine()), ledger)
        # What only workers count.
        arms = ("delivered", "holdout")
        ledger.add_counts({(name, "recovered", name, arm): 3 for arm in arms}, None)
        ledger.add_counts({(name, "withheld", name, "holdout"): 3}, None)
        for trial in trials("cued", 20, 15, fleet=name) + trials("withheld", 20, 5, fleet=name):
            ledger.add_trial(trial, None)
        summary = ledger.summary("kafka", name)
    return summary, render(summary)


def test_a_replay_counts_each_event_once(report):
    repeated = [calm("c")[0] | {"event_id": "e"}] * 2
    orphan = {"type": "cue_delivered", "task_id": "c", "cue_id": "none"}
    figures, page = report(task("a", 5) + task("b", 0) + task("d") + repeated + [orphan])
    assert (figures["format"], figures["events"], figures["cues"]) == (2, 15, 3)
    assert sum(figures["silences"].values()) == 12
    assert (figures["never_cued_tasks"], figures["finished_tasks"], figures["orphans"]) == (1, 3, 1)
    assert [(t["task_id"], t["cues"]) for t in figures["noisiest_tasks"]] == [("a", 2), ("d", 1)]
    assert "80.0%" in page


@pytest.mark.parametrize(
    ("policy", "withheld"),
    [
        ("", None),
        ("rules.repeated-failure.holdout = 50", "held_out"),
        ('rollout = { state = "live", percent = 50, rest = "shadow" }', "shadowed"),
    ],
)
def test_a_replay_claims_no_delivery_helpfulness_recovery_or_lift(report, policy, withheld):
    records = [r for n in range(40) for r in recovering(f"t{n}")]
    report(records, policy=policy)
    cues = parsed(report.cli("replay", "run.jsonl", "--json", "--policy", "policy.toml").out)
    for said in {"type": "cue_delivered"}, {"type": "cue_outcome", "verdict": "helpful"}:
        records += [said | {"task_id": cue["task_id"], "cue_id": cue["cue_id"]} for cue in cues]

    figures, page = report(records, policy=policy)

    [rule] = figures["rules"]
    assert 0 < rule["cues"] == 40 - rule.get(withheld, 0) and (not withheld or rule[withheld])
    assert (figures["recovery"], figures["lift"]) == ([], [])
    for each in figures, rule:
        assert (each["delivered"], each["reported"]["helpfulness"]) == (0, None)
        assert each["reported"]["helpful"] == len(cues)
    text = Page(page).text
    assert "cannot show whether these cues would help" in text
    assert "Given when the runs were recorded" in text
    terminal = report.cli("report", "run.jsonl", "--policy", "policy.toml").out
    assert not re.search(r"(?i)deliver|helpfulness|recover|lift|100\.0%", text + terminal)


def test_explain_calls_no_recovery_a_verdict(report):
    report(records := recovering("a"))
    [cue] = parsed(report.cli("replay", "run.jsonl", "--json").out)
    report([*records, {"type": "cue_delivered", "task_id": "a", "cue_id": cue["cue_id"]}])

    shown = " ".join(report.cli("explain", "run.jsonl").out.split())

    assert "is followed by recovery (inferred, with no baseline)" in shown
    assert "helpful" not in shown


def test_filters_choose_by_fleet_and_time(report):
    records = task("a", fleet="ops", at=NOON) + task("b", 0, at="2027-03-01T12:00:00Z") + calm("c")
    for arguments, events in (
        ((), 8),
        (("--fleet", "ops"), 5),
        (("--fleet", "default"), 3),
        (("--since", NOON), 7),
        (("--until", NOON), 0),
        (("--since", "2026-03-01T13:01+01:00"), 2),
    ):
        figures, page = report(records, *arguments)
        assert figures["events"] == events, arguments
        assert ("No events were found" in page) == (not events)
    timeline = report(records)[0]["timeline"]
    assert [(period["events"], period["cues"]) for period in timeline] == [(5, 1), (2, 0)]


def test_times_at_the_ends_of_the_calendar_still_give_a_page(report):
    years = ("0001", "1970", "9998", "9999")
    figures, _ = report([r for y in years for r in task(y, 0, at=f"{y}-06-01T00:00:00Z")])
    assert figures["events"] == 8


def test_users_text_stays_text():
    summary, page = everything(HOSTILE)
    for part in (summary.lift, summary.recovery, summary.noisiest_tasks):
        assert part[0].fleet == HOSTILE
    assert summary.pending_proposals[0]["fleet"] == summary.incidents[0]["fleet"] == HOSTILE
    hostile, plain = Page(page), Page(everything("plain")[1])
    assert hostile.shape == plain.shape
    assert not [part for part in plain.shape if part.endswith(("script", "src", "href"))]
    assert "<img src=x onerror=x>\\u202e\\x1b" in hostile.text


def test_every_reason_for_silence_is_explained():
    assert set(REASONS) == set(Silence) - {Silence.NO_TRIGGER, Silence.OUTRANKED}


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("--since", "yesterday"), "is no time"),
        (("--since", "99999999999d"), "is no time"),
        (("--since", "1d", "--until", "2d"), "earlier"),
        (("--broker", "127.0.0.1:1"), "not both"),
        (("-o", "missing/page.html"), "a folder that exists"),
        (("-o", "./run.jsonl"), "one of the inputs"),
        (("-o", "-", "--json"), "cannot both"),
    ],
)
def test_a_slip_is_one_line_and_writes_nothing(report, tmp_path, arguments, said):
    (tmp_path / "run.jsonl").write_text("")
    result = report.cli("report", "run.jsonl", *arguments)
    [line] = result.err.splitlines()
    assert result.status and said in line
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("run.jsonl", "")]


def test_a_bad_line_is_on_the_page_and_a_missing_file_leaves_the_page_alone(report, tmp_path):
    (tmp_path / "run.jsonl").write_text(json.dumps(calm("a")[0]) + "\n{broken\n")
    for name in ("run.jsonl", "rnu.jsonl"):
        assert report.cli("report", name).status == 1
        page = (tmp_path / "inner-speech-report.html").read_text(encoding="utf-8")
        assert "unreadable: 1 record" in page and "1 of 1 events" in page


# Reads the page's layout from a frame around it, since the page itself allows no script.
PROBE = """<iframe src="page.html" style="width: WIDTHpx; border: 0" onload="
  const page = contentDocument, all = query => [...page.querySelectorAll(query)];
  document.body.textContent = JSON.stringify({
    title: page.title,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    active: all('script, img').length,
    marks: all('rect, circle').map(mark => mark.getBoundingClientRect().width),
    background: getComputedStyle(page.body).backgroundColor,
  })"></iframe>"""


@pytest.mark.programs
@pytest.mark.parametrize(("width", "dark"), [(1200, False), (340, True)])
def test_chromium_draws_the_page_to_fit_and_runs_nothing(tmp_path, width, dark):
    (tmp_path / "page.html").write_text(everything(HOSTILE + "w" * 120)[1], encoding="utf-8")
    (tmp_path / "probe.html").write_text(PROBE.replace("WIDTH", str(width)))
    chromium = shutil.which("chromium")
    assert chromium, "install Chromium"
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync allow-file-access-from-files dump-dom"
    flags += f" blink-settings=preferredColorScheme={int(not dark)}"
    flags += " no-sandbox" if os.geteuid() == 0 else ""
    command = [chromium, *(f"--{flag}" for flag in flags.split())]
    command += [f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(Page(dom).text)
    assert seen["title"].startswith("inner-speech report")
    assert (seen["overflow"], seen["active"]) == (0, 0)
    assert len(seen["marks"]) >= 6 and min(seen["marks"]) > 0
    assert seen["background"] == ("rgb(18, 20, 23)" if dark else "rgb(247, 247, 245)")


def test_a_verdict_on_a_shadow_cue_is_shown_with_it_and_is_no_orphan(report):
    records, policy = task(HOSTILE), "rollout.state = 'shadow'"
    (rule,) = report(records, policy=policy)[0]["shadow"]["rules"]
    about = {"task_id": HOSTILE, "cue_id": rule["latest"][0]["cue_id"]}
    verdict = about | {"type": "cue_outcome", "verdict": "helpful"}
    figures, page = report([*records, verdict, verdict | {"cue_id": "none"}], policy=policy)
    assert (figures["shadow"]["reported"]["helpful"], figures["orphans"]) == (1, 1)
    assert "script" not in Page(page).shape
