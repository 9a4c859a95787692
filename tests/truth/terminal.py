"""Runs made-up commands, and records them as different harnesses would."""

import tomllib
from pathlib import Path

from tests.truth.ledger import Call

PROGRAMS = tomllib.loads(Path(__file__).with_name("programs.toml").read_text("utf-8"))
# The tool, its argument, the status of a failure, and what it writes around the output.
STYLES = [
    ("bash", "command", "error", "{out}"),
    ("Bash", "command", "error", "Exit code {code}\n{out}"),
    ("exec_command", "cmd", "unknown", "Process exited with code {code}\nOutput:\n{out}"),
    ("run_shell_command", "command", "ok", "Command: {text}\nOutput: {out}\nExit Code: {code}"),
    ("bash_command", "keystrokes", "unknown", "dev@box:/app$ {text}\n{out}\ndev@box:/app$ "),
]
# By tool: what a start says, the poll, its argument, and what it says until the job ends.
JOBS = {
    "bash": ("Started.", "job_status", "id", ""),
    "Bash": (
        "Command running in background with ID: {}",
        "BashOutput",
        "bash_id",
        "status: running",
    ),
    "exec_command": ("Process running with session ID {}", "write_stdin", "session_id", ""),
}


def execute(programs, fault=None, joint=" && ", tail="", flag="", narrow=False):
    """`fault` is the program that fails, its class of error, its word and the value that it got.
    Returns the truth, the output and the exit code."""
    call, out, code = Call("", ()), [], 0
    for name in programs:
        program, fails = PROGRAMS[name], bool(fault) and name == fault[0]
        step = f"{name} {program['narrow']}" if narrow and "narrow" in program else name
        step += flag if fails else ""
        call.steps += (step,)
        if code and joint == " && ":
            continue
        code, n = int(fails), 1 if narrow else 12
        if fails:
            call.outcome, call.culprit, call.error, call.word = "failed", step, *fault[1:3]
            call.result = program["fails"][call.error].format(
                w=call.word, v=fault[3], n=n, rest=n - 1
            )
        out.append(call.result if fails else program["ok"].format(n=n))
        if "check" in program:
            call.checks[program["check"]] = (step, not fails)
    # What follows the last step hides its status. Only `|| true` hides an earlier one's too.
    if tail and (call.culprit == call.steps[-1] or "true" in tail):
        code = 0
    call.text, call.narrow = joint.join(call.steps) + tail, narrow
    return call, "\n".join(filter(None, out)), code


def record(run, style, call, out, code, polls=None):
    """With `polls`, it may run in the background. Returns what then ends it."""
    tool, key, failed, frame = style
    args = {key: call.text + "\n" * (key == "keystrokes")}
    status = failed if code or failed == "unknown" else "ok"
    ending = {
        "status": status,
        "output": frame.format(text=call.text, out=run.banner + out, code=code),
    }
    ending["exit_code"] = code if tool == "bash" else None
    if polls is None or tool not in JOBS:
        run.begin(call, tool, args, **ending)
        return lambda: None
    started, poll, id_key, waiting = JOBS[tool]
    job = str(700 + len(run.events))
    told = {"job_id": job} if tool == "bash" else {}
    run.begin(call, tool, args, status="running", output=started.format(job), **told)

    def finish():
        asked = {"tool": poll, "args": {id_key: job}, **told}
        for _ in range(polls):
            run.add("action", **asked, status="running", output=waiting)
        call.end = run.add("action", **asked, **ending)

    return finish
