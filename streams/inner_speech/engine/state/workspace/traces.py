"""The parts of a workspace that `tracking` keeps."""

from typing import Final, Literal

from msgspec import Struct

from inner_speech.facts.speech import last_words

MOST_CITED: Final = 16


class FileSeen(Struct, array_like=True, gc=False):
    path: int
    seen: list[tuple[int, int]]
    """The stretches of lines that have been shown, in order."""
    again: tuple[int, ...] = ()
    """The reads that showed next to nothing else."""


class Search(Struct, array_like=True, gc=False):
    """Queries to one tool that have all had the same hits."""

    approach: str
    hits: bytes
    terms: bytes
    wordings: tuple[int, ...]
    made: tuple[int, ...]


class Restart(Struct, array_like=True, gc=False):
    handoffs: tuple[int, ...]
    """Those between which the agent only looked at what it had looked at before."""
    seen: tuple[int, ...]
    again: tuple[int, ...] = ()
    fresh: int = 0
    """These two are of the calls since the last hand-off."""


class Circling(Struct, array_like=True, gc=False):
    """What an agent has looked at since it last changed anything."""

    readings: list[FileSeen] = []
    search: Search | None = None
    restart: Restart | None = None
    idle: tuple[int, ...] = ()
    """The latest calls, while each did nothing."""
    planned: int = 0
    """The identity of the last call, if it wrote a to-do list."""


class Talk(Struct, array_like=True, gc=False):
    """What has been said since the last call that did more than talk."""

    terms: bytes = b""
    addresses: bytes = b""
    speakers: bytes = b""
    wording: bytes = b""
    """The words of the latest saying, in order."""
    stale: tuple[int, ...] = ()
    by_call: bool = False


class Exchange(Struct, array_like=True, gc=False):
    """What the user has asked of the task, and what its agents have told the user."""

    said_at: int = 0
    stored_words: tuple[str, ...] = ()
    """How that message leaves things, once it has been read."""
    talked_after: int = -1
    """The task's count of calls at its latest saying."""
    talk: Talk | None = None
    acted_at: int = 0
    """The last call that may have changed something."""
    asked_after: int = 0
    """The count of calls when the user last spoke."""
    asks_back: bool = False
    """The user's last words asked a question, asked for an account, or gave thanks."""
    nudged_since: int = 0
    """The last request, if the user has since only said to go on."""
    promises: tuple[int, ...] = ()
    """The ends of the latest turns, while each announced an action and made no call."""
    told: bytes = b""
    """The terms of the changes that were made or reported."""
    in_git: tuple[str, ...] = ()
    """Which of `commit`, `push` and anything `else` outside a call may have done."""
    commit_failed_at: int = 0
    """A commit or a push failed, and none has worked since."""
    permits: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    """Those that the user asked to have written, and that no call has named in a change."""
    surveyed: bytes = b""
    """The things of which the user asks which hold, while they have not been tried."""
    samples: bool = False
    """The task has been shown values that look like placeholders."""
    wording: int = 0
    """The digest of the user's last message."""
    unread: str = ""
    """Most messages are followed by a call, and never need reading. This is never stored."""
    reported: bytes = b""
    """The terms of the last message, if it reports a deed."""
    wishes: tuple[str, ...] = ()
    """Those of the user's last request. `orders` goes once a record shows the act as done."""

    @property
    def wants_words(self) -> bool:
        """The answer is itself the work, and may speak of acts that nobody is to carry out."""
        return "composes" in self.wishes and "orders" not in self.wishes

    def last_words(self) -> tuple[str, ...]:
        """To be asked no later than the event after `said_at`."""
        if text := self.unread:
            self.unread, self.stored_words = "", last_words.of(text)
            self.reported = last_words.deed_terms(text, self.stored_words)
        return self.stored_words

    def let_go_of_text(self, revision: int) -> None:
        if self.said_at == revision:
            self.last_words()
        else:
            self.unread, self.stored_words, self.reported = "", (), b""


class Sign(Struct, frozen=True, gc=False):
    """A pattern that the present event continues. It is never stored."""

    kind: Literal[
        "reread", "search", "restart", "idle", "talk", "resent", "promises", "report", "placeholder"
    ]
    revisions: tuple[int, ...]
    subject: int = 0
