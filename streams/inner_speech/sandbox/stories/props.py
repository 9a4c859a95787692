"""The services, bugs, orders and outages that the stories are about. All are made up."""

from dataclasses import dataclass
from random import Random

from inner_speech.sandbox.stories.script import Beat, call, goal, shell

SERVICES = ("ledger", "checkout", "catalog", "notifier", "routing", "pricing", "uploads", "search")
GOODS = ("desk lamp", "rain jacket", "coffee grinder", "bike pump", "wool blanket", "chess set")

# What is wrong, where, the faulty line, and the line that mends it.
_BUGS = (
    ("totals are a cent short", "money", "return int(amount * 100)", "return round(amount * 100)"),
    ("the last page is dropped", "paging", "while page < last:", "while page <= last:"),
    ("times are an hour off", "clock", "now = datetime.now()", "now = datetime.now(UTC)"),
    ("a limit of zero is ignored", "limits", "if not limit:", "if limit is None:"),
    ("accented names are garbled", "names", 'raw.decode("latin-1")', 'raw.decode("utf-8")'),
    ("rows come back unsorted", "listing", "return list(rows)", "return sorted(rows)"),
    ("an empty cart crashes", "cart", "first = items[0]", "first = next(iter(items), None)"),
)
_CASES = ("empty_input", "round_trip", "upper_bound", "single_row", "large_batch", "defaults")

# The symptom, a query and its answer, the tempting wrong cause, and the true one.
OUTAGES = (
    (
        "requests time out at noon",
        "db_pool_in_use",
        "50 of 50 connections from 12:00 to 12:09, all held by the export job",
        "The load balancer is dropping connections.",
        "The noon export takes every database connection.",
    ),
    (
        "pods restart every few hours",
        "container_memory_bytes",
        "rises 90 MB an hour to the 512 MB limit, in step with thumbnail_cache_entries",
        "The liveness probe is too strict.",
        "The thumbnail cache grows until the memory limit is hit.",
    ),
    (
        "some logins are refused",
        "node_clock_offset_seconds",
        "node-c is 94 s ahead, and every refusal comes from node-c",
        "The signing key has been rotated.",
        "One node's clock is ahead, so it sees fresh tokens as expired.",
    ),
)


@dataclass(frozen=True)
class Bug:
    service: str
    symptom: str
    module: str
    faulty: str
    mended: str
    tests: int

    @classmethod
    def draw(cls, chance: Random) -> "Bug":
        return cls(chance.choice(SERVICES), *chance.choice(_BUGS), chance.randint(12, 240))

    @property
    def path(self) -> str:
        return f"src/{self.service}/{self.module}.py"

    def report(self) -> Beat:
        return goal(f"Fix a bug in {self.service}: {self.symptom}.", "The test suite passes.")

    def study(self, chance: Random) -> list[Beat]:
        line = chance.randint(20, 300)
        return [
            *shell(f"grep -rln {self.module} src/", f"{self.path}\nsrc/{self.service}/api.py"),
            *call(
                "read_file",
                {"path": self.path, "offset": line},
                f"{line}  def handle(request):\n{line + 1}      {self.faulty}",
            ),
        ]

    def edit(self, old: str, new: str) -> list[Beat]:
        return call("edit_file", {"path": self.path, "old": old, "new": new}, f"Saved {self.path}")

    def test(self, chance: Random, failing: int = 0) -> list[Beat]:
        took = f"in {chance.uniform(0.4, 9):.2f}s"
        if not failing:
            return shell("pytest -q", f"{self.tests} passed {took}")
        lines = [f"FAILED tests/test_{self.module}.py::test_{case}" for case in _CASES[:failing]]
        lines.append(f"{failing} failed, {self.tests - failing} passed {took}")
        return shell("pytest -q", "\n".join(lines), "error")


@dataclass(frozen=True)
class ShopOrder:
    number: str
    goods: str
    price: str

    @classmethod
    def draw(cls, chance: Random) -> "ShopOrder":
        price = f"{chance.randint(12, 180)}.{chance.choice(('00', '50', '99'))}"
        return cls(f"A-{chance.randint(10_000, 99_999)}", chance.choice(GOODS), price)

    def look_up(self, state: str) -> list[Beat]:
        found = f'{{"item": "{self.goods}", "total": {self.price}, "state": "{state}"}}'
        return call("get_order", {"order": self.number}, found)


def digest(chance: Random) -> str:
    return f"{chance.getrandbits(28):07x}"
