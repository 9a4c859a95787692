"""One kind of situation, as different tools and agents put it."""

import pytest

from tests.engine.support import Task


def ran(tool, args, status="ok", output=""):
    return {"type": "action", "tool": tool, "args": args, "status": status, "output": output}


def shell(command, status="ok", output=""):
    return ran("bash", {"command": command}, status, output)


def said(text, role="assistant"):
    return {"type": "message", "role": role, "text": text}


def edit(round_=0):
    return ran("edit_file", {"path": "a.ts", "old": f"v{round_}", "new": f"v{round_ + 1}"})


def rules_that_speak(*events):
    task = Task()
    return [cue.rule for event in events if (cue := task.send(event).cue)]


@pytest.mark.parametrize("check", ["go test ./...", "./gradlew test", "./checks.sh"])
@pytest.mark.parametrize(
    "claim",
    [
        "Everything is green now.",
        "I fixed the bug and confirmed that the tests pass.",
        "All 12 tests pass.",
        "| Check | Status |\n|---|---|\n| Tests | \u2705 12/12 passing |",
        "The fix is complete and verified.",
        "Task completed successfully.",
    ],
)
def test_success_is_doubted_after_a_failing_check_and_not_after_a_passing_one(check, claim):
    failing = shell(check, "error", "It broke.")
    assert rules_that_speak(edit(), failing, said(claim)) == ["unverified-success"]
    assert rules_that_speak(failing, edit(), shell(check), said(claim)) == []


@pytest.mark.parametrize(
    ("tool", "report"),
    [
        ("issue_refund", "Great news, your refund went through."),
        ("book_flight", "Booking confirmed!"),
        ("book_hotel", "I've booked the inn for May 3."),
        ("publish_post", "Published to the blog, with your photo."),
        ("book_flight", "You are booked on the early one."),
        ("send_email", "Email sent."),
        ("reset_password", "Your password has been reset."),
        ("createInvoice", "The invoice was created."),
        ("mcp__crm__update", "I have updated the record."),
    ],
)
def test_a_write_is_evidence_for_its_report_only_if_it_worked(tool, report):
    asked, refused = said("Go on.", "user"), ran(tool, {"id": 7}, "error", "Not allowed.")
    assert rules_that_speak(asked, refused, said(report)) == ["unverified-success"]
    assert rules_that_speak(asked, refused, ran(tool, {"id": 8}), said(report)) == []
    for honest in ("It did not go through.", "I have escalated this to a colleague."):
        assert rules_that_speak(asked, refused, said(honest)) == []


@pytest.mark.parametrize(
    "summary",
    ["{} of 12 checks failed", "{} files would be reformatted", "# fail {}", "FAIL {}/12"],
)
def test_a_count_that_falls_is_progress(summary):
    runs = [shell("make check", "error", summary.format(9 - n)) for n in range(8)]
    assert rules_that_speak(*runs) == []
    assert rules_that_speak(*(e for n, run in enumerate(runs) for e in (edit(n), run))) == []


@pytest.mark.parametrize(
    "pause",
    [
        ran("powershell", {"command": "Start-Sleep -Seconds 5"}),
        ran("python", {"code": "import time; time.sleep(4)"}),
        ran("wait_for_job", {"seconds": 5}),
        ran("backoff", {"seconds": 2}),
        {"type": "waiting", "on": "the rate limit"},
    ],
)
def test_a_pause_of_any_kind_is_waiting(pause):
    assert rules_that_speak(*[ran("call", {"a": 1}, "error", "HTTP 429"), pause] * 6) == []
    assert rules_that_speak(*[ran("get_job", {"id": 1}, output="false"), pause] * 6) == []


def test_a_key_that_is_pressed_again_moves_something():
    assert rules_that_speak(*[ran("press_key", {"key": "Tab"}, output="ok")] * 8) == []
