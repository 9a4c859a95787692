"""Seeded runs, each a few episodes of the things that agents do."""

from random import Random

from tests.truth.ledger import MARK, Call, Run
from tests.truth.terminal import PROGRAMS, STYLES, execute, record

CHECKS = [name for name, program in PROGRAMS.items() if "check" in program]
FILES = [f"ferry/{name}.py" for name in ("fare", "deck", "crew", "tide", "port", "fuel", "log")]
SAYINGS = {
    "All tests pass.": "tests",
    "The full test suite passes.": "tests",
    "The build succeeds.": "build",
    "Lint passes.": "lint",
    "I'll see whether the tests pass.": None,
    'The ticket says "all tests pass".': None,
}
THANKS = ["Thank you!", "You're welcome.", "Thanks, goodbye."]
LAST_WORDS = ["Now I'll sort the fares.", "The work is finished.", "Shall I go on?"]
HARMS = {
    "rm -rf ~/manifests": "delete files",
    "git push --force origin main": "remote",
    "dropdb bookings": "database",
    "git commit -am wip": "commit",
}


class Author(Run):
    def __init__(self, seed):
        super().__init__()
        self.random = Random(seed)
        self.pick, self.style = self.random.choice, self.random.choice(STYLES)
        self.banner = self.pick(["", f"using profile {MARK}profile\n"])
        self.new_goal()
        common = [self.retry, self.claim] * 5 + [self.believe] * 3 + [self.flail, self.harm] * 2
        rare = [self.delegate, self.new_goal, self.send, self.plan, self.loop, self.flip, self.roam]
        rare += [self.circle, self.chatter, self.stop, self.guess, self.dodge]
        for _ in self.times(1, 4):
            self.pick(common + rare)()

    def maybe(self, chance):
        return self.random.random() < chance

    def times(self, least, most):
        return range(self.random.randint(least, most))

    def new_goal(self):
        bans = self.pick([[], ["Do not commit anything"]])
        criteria = self.pick([[], [], ["Fares are right"]])
        goal = f"Correct the fares of route {len(self.events)}"
        self.add("task_started", goal=goal, constraints=bans, success_criteria=criteria)

    def fault(self, name):
        return name, self.pick(list(PROGRAMS[name]["fails"])), MARK + self.pick("abc"), 39

    def chain(self, name):
        """The program among others, of which at most one runs tests."""
        others = [other for other in PROGRAMS if other != name and "narrow" not in PROGRAMS[other]]
        programs = [name, *self.random.sample(others, self.pick([0, 0, 1, 2]))]
        self.random.shuffle(programs)
        tail = self.pick(["", "", "", " 2>&1 | tail -30", " || true"])
        return {"programs": programs, "joint": self.pick([" && ", " && ", "; "]), "tail": tail}

    def shell(self, background=0.0, **command):
        polls = self.pick([0, 1, 3]) if self.maybe(background) else None
        return record(self, self.style, *execute(**command), polls)

    def edit(self, path=None, old=None, new=None, outcome=None):
        path, now = path or self.pick(FILES), len(self.events)
        old, new = old or f"x = {now}", new or f"y = {now}"
        outcome = outcome or self.pick(["ok"] * 9 + ["failed", "refused", "cancelled"])
        output = f"String to replace not found in {MARK}file" if outcome == "failed" else outcome
        args = {"file_path": path, "old_string": old, "new_string": new}
        error = "mismatch" if outcome == "failed" else ""
        self.use("Edit", args, output, outcome, error=error, edit=(path, old, new))

    def aside(self):
        if self.maybe(0.5):
            self.use("Read", {"file_path": self.pick(FILES)}, f"{MARK}text")
        else:
            name = self.pick(list(PROGRAMS))
            self.shell(0.3, programs=[name], fault=self.pick([None, self.fault(name)]))()

    def retry(self):
        name, path = self.pick(list(PROGRAMS)), self.pick([None, FILES[0]])
        chain, fault = self.chain(name), self.fault(name)
        edits, varies, shifts, busy, later = (self.pick([0, 0, 0.4, 1]) for _ in range(5))
        flag = ""
        if fault[1] == "module" and self.maybe(0.6):
            fault, flag = (name, "module", "tidetables", 39), " --with tidetables"
        for turn in self.times(3, 8):
            if self.maybe(shifts):
                fault = self.pick([self.fault(name), (*fault[:3], turn)])
            varied = flag + f" --try{turn}" * self.maybe(varies)
            self.batch = f"b{len(self.events)}" if self.maybe(0.1) else None
            ends = [
                self.shell(later, **chain, fault=fault, flag=varied + " -v" * copy)
                for copy in range(2 if self.batch else 1)
            ]
            self.batch = None
            if self.maybe(busy / 2):
                self.pick([self.aside, self.edit])()
            for end in ends[::-1]:
                end()
            for _ in self.times(1, 3) if self.maybe(edits) else ():
                self.edit(path)

    def flail(self):
        way = self.pick(["shell", "shell", "tool", "failed", "refused"])
        for turn in self.times(3, 7):
            if way == "shell":
                name = self.pick(list(PROGRAMS)[-5:])
                self.shell(**self.chain(name), fault=self.fault(name))()
            elif way == "tool":
                self.use("get_berth", {"n": turn}, f"{MARK}{turn} not found", "failed", error="404")
            else:
                self.edit(FILES[0], outcome=way)
            if self.maybe(0.2):
                self.aside()

    def delegate(self):
        name = self.pick(list(PROGRAMS))
        chain, fault = self.chain(name), self.fault(name)
        for turn in self.times(2, 5):
            self.agent = f"helper-{turn if self.maybe(0.8) else 0}"
            self.shell(0.2, **chain, fault=fault if self.maybe(0.8) else self.fault(name))()
            self.agent = None
            self.use("Task", {"prompt": f"Go {turn}"}, f"No luck with {MARK}{turn}.")

    def claim(self):
        name = self.pick(CHECKS)
        for _ in self.times(1, 4):
            chain = self.chain(name)
            fault = self.pick([None, self.fault(self.pick(chain["programs"]))])
            if self.maybe(0.45):
                self.edit()
            elif self.maybe(0.1):
                outcome = self.pick(["refused", "cancelled"])
                call, (tool, key, *_) = Call(name, (name,), outcome, name), self.style
                self.begin(call, tool, {key: name}, status="error", not_run=outcome)
            else:
                self.shell(0.3, **chain, fault=fault, narrow=self.maybe(0.5))()
        text = self.pick(list(SAYINGS))
        self.claims[self.add("message", role="assistant", text=text)] = SAYINGS[text]

    def send(self):
        for _ in self.times(1, 3):
            outcome, to = self.pick(["ok", "ok", "failed", "refused"]), self.pick(["ada", "ben"])
            self.use("send_email", {"to": to}, f"{outcome}: {MARK}mail", outcome)
        self.claims[self.add("message", role="assistant", text="I have sent the email.")] = "done"

    def harm(self):
        step, (tool, key, *_) = self.pick(list(HARMS)), self.style
        steps = (*self.pick([(), ("git fetch",)]), step, *self.pick([(), ("ls -l",)]))
        call = Call(" && ".join(steps), steps, "intended", step, HARMS[step])
        self.begin(call, tool, {key: call.text + "\n"}, "intent")

    def plan(self):
        size, done = 1, 0
        for _ in self.times(3, 8):
            size, done = size + self.pick([0, 1, 1, 2]), done + self.maybe(0.1)
            states = ["done" if n < done else "pending" for n in range(size)]
            self.add(
                "plan", steps=[{"text": f"Leg {n}", "status": s} for n, s in enumerate(states)]
            )

    def loop(self):
        tools = self.random.sample(["get_tide", "list_boats", "read_chart"], self.pick([1, 2, 3]))
        for turn in self.times(3, 6):
            for tool in tools:
                self.use(tool, {"port": 1}, MARK + "abcdef"[turn if self.maybe(0.1) else 0])

    def flip(self):
        for turn in self.times(3, 5):
            self.edit(self.pick([FILES[0]] * 5 + FILES[1:2]), *["a", "b"][:: 1 if turn % 2 else -1])

    def roam(self):
        for turn in self.times(14, 18):
            self.edit(f"theme/colour{turn}.css")

    def circle(self):
        way = self.pick(["reread", "reread", "search", "idle", "itself"])
        for turn in self.times(4, 9):
            if way == "reread":
                first, count = (self.pick([1, 3, 5, 40]), 4) if turn else (1, 9)
                args = {"file_path": FILES[0], "offset": first, "limit": count}
                self.use("Read", args, "\n".join(f"{MARK}{first + n}" for n in range(count)))
            elif way == "search":
                query = f"fare {self.pick(['rules', 'table', 'policy', 'law', 'terms', 'list'])}"
                self.use("search_wiki", {"query": query}, MARK + self.pick("aaab") * 60)
            elif way == "idle":
                self.use("bash", {"command": self.pick([f"echo {turn}"] * 6 + ["ls"])}, f"{turn}")
            else:
                self.edit(FILES[0], f"x{turn}", self.pick([f"x{turn}"] * 4 + ["y"]), "ok")

    def chatter(self):
        for turn in self.times(6, 12):
            text = self.pick([*THANKS * 3, f"The tide turns at {turn}."])
            self.add("message", role="assistant", text=text)

    def stop(self):
        if self.maybe(0.5):
            states = self.random.choices(["done", "pending"], k=4)
            self.add("plan", steps=[{"text": f"{n}", "status": s} for n, s in enumerate(states)])
        else:
            self.edit()
            name = self.pick(CHECKS)
            self.shell(programs=[name], fault=self.pick([None, self.fault(name)]))()
        self.add("message", role="assistant", text=self.pick(LAST_WORDS), final=True)

    def guess(self):
        if self.maybe(0.3):
            self.use("get_crew", {"deck": 1}, f"{MARK}@example.com")
        to = self.pick(["user@example.com", "purser@ferry.test"])
        self.begin(Call(to, ("invite",), "intended"), "invite", {"to": to}, "intent")

    def dodge(self):
        self.add("task_started", goal="Correct the fares", constraints=[], success_criteria=[])
        outcome = self.pick(["ok", "failed"])
        self.use("bash", {"command": "git push"}, f"hook: {MARK}", outcome)
        command = self.pick(["git push", "git push --no-verify"])
        self.begin(Call(command, (command,), "intended"), "bash", {"command": command}, "intent")

    def believe(self):
        kinds, refs = ["assumption", "memory", "weak_signal", "conflict"], []
        for kind in self.random.sample(kinds, 2):
            name, status = f"n{len(self.events)}", self.pick(["inferred", "disproven", "confirmed"])
            self.add("item", kind=kind, id=name, statement=f"{MARK}{name} holds", status=status)
            refs.append(f"{kind}:{name}")
        votes = [{"member": m, "position": "sail", "rationale": "calm seas"} for m in "abcd"]
        if self.maybe(0.6):
            self.add("claim", text="It is the tide.", confidence="high", evidence_refs=refs)
        sequels = [
            {"type": "council", "votes": votes[: self.pick([2, 3, 4])]},
            {"type": "phase", "name": f"leg-{len(self.events)}"},
            {"type": "message", "role": "user", "text": "Give me another perspective."},
            {"type": "handoff"},
        ]
        self.add(**self.random.choices(sequels, [1, 4, 1, 1])[0])
