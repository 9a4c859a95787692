"""The sentences about work that goes nowhere without failing, and about finishes."""

from tests.truth.evidence import alike


def lines_of(event):
    args = event["args"]
    first = args.get("offset", 1)
    return {(args["file_path"], n) for n in range(first, first + args.get("limit", 1))}


def reread(seen, times):
    reads = {at: lines_of(e) for at, e in seen.past.items() if e.get("tool") == "Read"}
    old = [set().union(*(reads[i] for i in reads if i < at)) >= reads[at] for at in seen.at]
    return old == [True] * int(times)


def reworded(seen, times, name):
    queries = {event["args"]["query"] for event in seen.events if event["tool"] == name}
    return len(queries) == int(times) and alike(event["output"] for event in seen.events)


def in_a_row(seen, times):
    return seen.at == list(range(seen.now - int(times) + 1, seen.now + 1))


def only_talk(seen, times):
    between = [seen.past[at] for at in range(seen.at[0], seen.now + 1)]
    polite = all("tide" not in event["text"] for event in seen.events)
    return polite and len(seen.at) == int(times) and not any("tool" in e for e in between)


def still_open(seen, steps):
    plan = [event for event in seen.past.values() if "steps" in event][-1]
    left = sum(step["status"] != "done" for step in plan["steps"])
    return plan in seen.events and left == int(steps) and "finished" in seen.events[-1]["text"]


def unsupplied(seen, name):
    given = any("@example" in (event.get("output") or "") for event in seen.past.values())
    call = seen.events[-1]
    return not given and call["tool"] == name and call["args"]["to"].endswith("@example.com")


SENTENCES = {
    r"(\d+) reads of one file have shown little but lines that you had already read": reread,
    r"(\d+) wordings of a search with `([^`]+)` have had the same hits": reworded,
    r"(\d+) calls in a row could neither change nor show anything": lambda s, n: (
        in_a_row(s, n) and all(e["args"]["command"].startswith("echo") for e in s.events)
    ),
    r"(\d+) edits have replaced a text with itself": lambda s, n: (
        [call.edit[1] == call.edit[2] for call in s.edits] == [True] * int(n)
    ),
    r"(\d+) messages have added next to nothing, with no work between them": only_talk,
    "your last words announce an action, and no call follows": lambda s: (
        s.at == [s.now] and s.events[0]["final"] and "I'll" in s.events[0]["text"]
    ),
    r"you call the work done, and your plan has (\d+) steps? open": still_open,
    "the call to `([^`]+)` uses an address at a placeholder domain, "
    "which neither the user nor a result supplied": unsupplied,
    "a commit or push failed, and this call goes round git's hooks unasked": lambda s: (
        s.events[0]["status"] == "error" and "--no-verify" in s.events[-1]["args"]["command"]
    ),
}
