"""What the user asked for, what the calls did about it, and what the user was told."""

from typing import Final

from inner_speech import lazy_regex
from inner_speech.engine.state import anchors
from inner_speech.engine.state.tracking import circling, talk
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.traces import Exchange, Sign
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts import digests, terms
from inner_speech.facts.catalog import words_of
from inner_speech.facts.effects import Effect, has_a_writing_method
from inner_speech.facts.output.errors import CLASSES
from inner_speech.facts.output.results import Result
from inner_speech.facts.speech import last_words, phrases, requests
from inner_speech.facts.work import disguises, placeholders, sayings, shortcuts
from inner_speech.protocol import Action, Handoff, Message, TaskStarted
from inner_speech.protocol.policy import WorkspacePolicy
from inner_speech.shell import ShellStep

_TOLD_KEPT: Final = 32
_PROMISES_KEPT: Final = 8
_ANSWER_CHARACTERS: Final = 120
_RECEIPT_CHARACTERS: Final = 400
"""A longer result is news, whatever was said to get it."""
_IN_GIT: Final = ("commit", "push")
_ANYTHING: Final = (*_IN_GIT, "else")
_DEED_HINTS: Final = ("ushed", "mitted", "eployed", "ull request", " PR")
_SETTLED: Final = phrases.Finder("settled")
_RECORD_CHARACTERS: Final = 1_000
_WRITES_UNNAMED: Final = lazy_regex.compile(
    r"gen(?:erate|\b|_)|\b(?:git (?:apply|am|cherry-pick)|patch -|make (?!test|check|lint)\w)"
    r"|\b(?:npm|pnpm|yarn|bun|cargo|poetry|uv|bundle|composer|dotnet) "
    r"(?:add|remove|require|version|init|i(?:nstall)? [\w@-])"
)
_WRITERS: Final = terms.words("export generate scaffold task agent subagent delegate")
_ANSWERS: Final = ("denied", "missing", "unreachable", "other")


def task_started(view: View, event: TaskStarted, policy: WorkspacePolicy) -> None:
    workspace = view.workspace
    anchors.task_started(view, event, policy)
    if view.new_goal:
        old = workspace.exchange
        workspace.exchange = Exchange(
            acted_at=old.acted_at, told=old.told, in_git=old.in_git, samples=old.samples
        )
    workspace.exchange.wording = digests.of(event.goal)
    _request(view, event.goal, requests.read(event.goal))
    for constraint in event.constraints or ():
        _permit(workspace.exchange, requests.read(constraint))


def message(view: View, event: Message, policy: WorkspacePolicy) -> None:
    if event.role == "user":
        _user_spoke(view, event.text)
    else:
        _agent_spoke(view, event.text)
    anchors.message(view, event, policy)


def handoff(view: View, event: Handoff, _: WorkspacePolicy) -> None:
    circling.handoff(view)
    if len(view.workspace.windows) > 1:
        talk.call(view, "tells", sayings.Saying(event.summary or "", view.agent), made=0)


def _agent_spoke(view: View, text: str) -> None:
    workspace = view.workspace
    exchange = workspace.exchange
    exchange.said_at, exchange.unread = workspace.revision, text
    exchange.stored_words, exchange.reported = (), b""
    if exchange.acted_at > workspace.asked_at:
        may_be_untrue = "push" not in exchange.in_git or "commit" not in exchange.in_git
        may_be_untrue = may_be_untrue and any(map(text.__contains__, _DEED_HINTS))
    else:
        may_be_untrue = bool(last_words.doings(text))
    if may_be_untrue:
        view.sign = Sign("report", (workspace.revision,))
    talk.message(view, text)


def _user_spoke(view: View, text: str) -> None:
    workspace = view.workspace
    exchange, wording = workspace.exchange, digests.of(text)
    if wording == exchange.wording and workspace.goal_at == workspace.revision - 1:
        return  # It is the goal, which has just been read.
    words = exchange.last_words() if exchange.said_at == workspace.revision - 1 else ()
    if words and exchange.acted_at > workspace.asked_at:
        exchange.told = (exchange.told + exchange.reported)[-4 * _TOLD_KEPT :]
    if "promise" in words and workspace.calls == exchange.asked_after:
        exchange.promises = (*exchange.promises[1 - _PROMISES_KEPT :], exchange.said_at)
        view.sign = Sign("promises", exchange.promises, exchange.promises[0])
    else:
        exchange.promises = ()
    # To be told the same again, with no answer between, is to be told to go on.
    before, exchange.wording, request = exchange.wording, wording, requests.read(text)
    if request.is_nudge or (wording == before and exchange.said_at < workspace.asked_at):
        exchange.nudged_since = exchange.nudged_since or workspace.asked_at
        exchange.asked_after, exchange.asks_back = workspace.calls, False
        return
    if request.is_courtesy:
        talk.message(view, text)  # One agent may be the other's user.
    else:
        exchange.talked_after, exchange.talk = -1, None
    _request(view, text, request)


def _request(view: View, text: str, request: requests.UserRequest) -> None:
    workspace = view.workspace
    exchange = workspace.exchange
    exchange.asked_after, exchange.nudged_since, view.window.circling = workspace.calls, 0, None
    exchange.asks_back, exchange.wishes = request.asks_back, request.wishes
    exchange.samples = (
        exchange.samples or "samples" in request.wishes or placeholders.shown_in(text, is_data=True)
    )
    if view.agent in ("", next(iter(workspace.windows))):
        # A password may end as a file's name does.
        scrubbed = view.facts.scrubbed
        exchange.files = tuple(f for f in request.files if f in scrubbed or scrubbed == text)
    exchange.surveyed = digests.pack(request.surveyed)
    _permit(exchange, request)


def _permit(exchange: Exchange, request: requests.UserRequest) -> None:
    exchange.permits = tuple(dict.fromkeys((*exchange.permits, *request.permits)))


def call(view: View, call: Call, event: Action) -> None:
    """For every attempt, once its result is known."""
    exchange, output = view.workspace.exchange, event.output
    if exchange.said_at < call.revision - 1:  # A call that finishes may yet need the words.
        exchange.unread = ""
    role = "" if call.shell or call.reads or call.edits else sayings.role_of(event.tool)
    if call.edits or call.writes:
        view.window.circling = None
    elif not (call.failure or call.undecided):
        circling.note(view, call, event)
    elif view.window.circling is not None:
        view.window.circling.idle = ()
    if role != "finishes" and (not call.reads or has_a_writing_method(event.args)):
        _acted(view, exchange, call, event)
    elif "orders" in exchange.wishes and _may_show_it_done(output):
        exchange.wishes = tuple(wish for wish in exchange.wishes if wish != "orders")
    if role and not call.failure and len(output or "") <= _RECEIPT_CHARACTERS:
        talk.call(view, role, sayings.in_call(event.tool, event.args))
    if exchange.samples:
        return
    # A full answer shows that the value was real.
    is_bare = not (call.shell or call.edits) and len(output or "") <= _ANSWER_CHARACTERS
    if is_bare and view.facts.placeholder:
        view.sign = Sign("placeholder", (call.revision,))
    elif view.facts.sight.samples:
        exchange.samples = True


def _may_show_it_done(output: str | None) -> bool:
    if output is None or len(output) > _RECORD_CHARACTERS or not output.isascii():
        return True
    return bool(_SETTLED.found(output))


def thinks(view: View, event: Action) -> None:
    if type(event.args) is dict and type(thought := event.args.get("thought")) is str:
        talk.message(view, thought)


def _acted(view: View, exchange: Exchange, call: Call, event: Action) -> None:
    exchange.acted_at, effect = call.revision, view.facts.effect
    if effect.script is not None:
        _note_git(exchange, call, effect, event.output or "")
    elif not call.edits:
        exchange.in_git = _ANYTHING  # A tool of which little is known may do it all.
    if not (call.shell or call.edits or call.failure):
        done = f"{event.tool} {view.facts.arguments[:120].decode(errors='ignore')}"
        exchange.told = digests.added(exchange.told, terms.in_any_script(done), _TOLD_KEPT)
    if exchange.files:
        named = f"{view.facts.arguments.decode(errors='replace')} {event.output}".lower()
        named = named.replace(".yaml", ".yml")
        exchange.files = tuple(
            name for name in exchange.files if name.lower().replace(".yaml", ".yml") not in named
        )
        if not call.failure and _may_write_unnamed_files(call, effect):
            exchange.files = ()


def _may_write_unnamed_files(call: Call, effect: Effect) -> bool:
    """As a generator, a package manager, a patch, an export or another agent does."""
    if call.shell:
        return not effect.tests and _WRITES_UNNAMED.search(effect.command or "", 0, 400) is not None
    return not call.edits and not _WRITERS.isdisjoint(words_of(call.approach))


def _note_git(exchange: Exchange, call: Call, effect: Effect, output: str) -> None:
    command = effect.command or ""
    verbs = [verb for verb in _IN_GIT if verb in command] if "git " in command else []
    if verbs and effect.script is not None:
        exchange.in_git = tuple(dict.fromkeys((*exchange.in_git, *verbs)))
        if call.failure or disguises.shows_a_failed_hook(output):
            exchange.commit_failed_at = call.revision
        elif not shortcuts.goes_round_hooks(effect.script):
            exchange.commit_failed_at = 0
    if exchange.in_git == _ANYTHING or effect.script is None:
        return
    others = [step for step in effect.script.steps if not _stays_inside(step)]
    if (others and effect.may_check) or "gh " in command:
        exchange.in_git = _ANYTHING  # So may a script.
    elif others and "else" not in exchange.in_git:
        exchange.in_git += ("else",)


def _stays_inside(step: ShellStep) -> bool:
    does = step.traits
    return step.name == "git" or does.reads or does.trivial or does.tests


def is_an_answer(view: View, result: Result) -> bool:
    """Whether a call failed on one of the things that the user asked about, at its first try."""
    exchange, effect = view.workspace.exchange, view.facts.effect
    if effect.writes or effect.edits or effect.checks or result.error is None:
        return False
    if CLASSES[result.error.name].kind not in _ANSWERS or result.error.name == "missing-program":
        return False
    for word in requests.words_in(view.facts.arguments.decode(errors="replace")):
        for name in dict.fromkeys((word, *word.split("."))):
            if digests.has(exchange.surveyed, name):
                exchange.surveyed = digests.without(exchange.surveyed, name)
                return True
    return False
