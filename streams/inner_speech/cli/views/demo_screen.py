"""What the demo shows. Cues scroll by; on a terminal, the fleet and figures stay beneath them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from inner_speech.cli.views import demo_learning, display
from inner_speech.protocol import (
    Action,
    Claim,
    Cue,
    Event,
    Feedback,
    Intent,
    Item,
    Message,
    Plan,
    Proposal,
    TaskFinished,
    TaskStarted,
)
from inner_speech.sandbox.demo import AGENTS, WATCHED, Demo, Desk
from inner_speech.sandbox.figures import HeadlineFigures, Share
from inner_speech.sandbox.fleet import FLEET

_VERDICT_STYLES: Final = {"helpful": "green", "misleading": "red"}
_PLAIN_FIGURES_SECONDS: Final = 10
_TRAIL: Final = 14
# Rows that the panel needs besides its agents, and leaves for the latest cues.
_RESERVED_ROWS: Final = 18


class Screen:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._is_live = console.is_interactive and console.file.isatty()
        self._plain_figures_due = _PLAIN_FIGURES_SECONDS

    def say(self, line: str) -> None:
        self._console.print(display.safe(line), style="dim", soft_wrap=True)

    def introduce(self) -> None:
        self._console.print("inner-speech demo", style="bold")
        self._console.print(
            "The fleet is simulated: its agents, their verdicts and the effect of cues on\n"
            "them follow scripts. Kafka, the worker and all that it produces are real.\n"
            f"You see the cues of {WATCHED} of the {AGENTS} agents, one for each other rule,\n"
            "and one that misleads.\n"
        )

    @contextmanager
    def showing(self, demo: Demo) -> Iterator[None]:
        stage = demo.stage
        self.say(f"Kafka is at {stage.broker.address}")
        self.say(f"Metrics are at http://127.0.0.1:{stage.worker.port}/metrics")
        until = "" if demo.seconds is None else " until the demo ends (see --keep-running)"
        self._console.print(f"The console is at {stage.console.url}{until}", soft_wrap=True)
        if demo.seconds is None:
            self.say(f"In another terminal: inner-speech tail cues --broker {stage.broker.address}")
            self.say(f"For a page of charts: inner-speech report --broker {stage.broker.address}")
        self._console.print()
        if self._is_live:
            self._live.start()
        try:
            yield
        finally:
            self._live.stop()

    def refresh(self, demo: Demo) -> None:
        while demo.news:
            news = demo.news.popleft()
            if isinstance(news, str):
                self.say(news)
                self._console.print()
            elif isinstance(news, Cue):
                self._console.print(_cue(news))
            elif isinstance(news, Proposal):
                self._console.print(demo_learning.announcement(news))
            else:
                self._console.print(Group(_verdict(news), Text()))
        if self._is_live:
            self._live.update(self._panel(demo), refresh=True)
        elif demo.elapsed >= self._plain_figures_due:
            self._plain_figures_due += _PLAIN_FIGURES_SECONDS
            figures = demo.figures
            self.say(
                f"After {demo.elapsed:.0f} s: {_counts(figures)}, silence rate "
                f"{_percent(figures.silence, 1)}, helpfulness {_percent(figures.helpfulness)}"
            )
            self._console.print()

    def summarise(self, demo: Demo) -> None:
        figures, write = demo.figures, self._console.print
        write(f"Summary of the simulated fleet: {_counts(figures)}", style="bold")
        helpfulness = figures.helpfulness
        rows = [
            ("Silence rate", _percent(figures.silence, 1), _of(figures.silence, "events")),
            ("Never cued", _percent(figures.never_cued), _of(figures.never_cued, "finished tasks")),
            ("Helpfulness", _percent(helpfulness), _of(helpfulness, "reported verdicts")),
            ("Delivered", _percent(figures.delivered), _of(figures.delivered, "cues")),
            ("Got a verdict", _percent(figures.judged), _of(figures.judged, "cues")),
            ("Event to cue", _latency(figures), "on average, until the cue was committed"),
        ]
        for name, value, basis in rows:
            write(Text.assemble(f"  {name:<14}", (f"{value:>7}", "bold"), (f"  {basis}", "dim")))
        by_rule = sorted(figures.cues_by_rule.items(), key=lambda item: -item[1])
        if counts := ", ".join(f"{display.safe(rule)} {count:.0f}" for rule, count in by_rule):
            write(display.Indented(Text(f"By rule: {counts}", "dim"), 2))
        for line in demo_learning.summary(demo):
            write(line)
        write("\nKafka, the worker and the console have stopped.")
        write(
            Text.assemble("Next, try your own agents' runs: ", ("inner-speech replay -h", "bold"))
        )

    def _panel(self, demo: Demo) -> RenderableType:
        if demo.seconds is None:
            clock = f"{demo.elapsed:.0f} s"
        elif demo.elapsed < demo.seconds:
            clock = f"{demo.seconds - demo.elapsed:.0f} s left"
        else:
            clock = "finishing"
        ascii_only = self._console.options.ascii_only
        agents = _grid(Column(width=12), Column(width=_TRAIL), Column(ratio=1))
        for desk in demo.desks[: min(WATCHED, max(2, self._console.height - _RESERVED_ROWS))]:
            agents.add_row(Text(desk.agent.task_id), _trail(desk, ascii_only), _doing(desk))
        learnt = _grid(Column(width=12), Column(ratio=1))
        learnt.add_row("Recovery", demo_learning.recovery_line(demo.figures.recovery(FLEET)))
        learnt.add_row("Lift", demo_learning.lift_line(demo.lift))
        learnt.add_row("Proposal", demo_learning.proposal_line(demo.proposals))
        return Panel(
            Group(agents, Text(), _headlines(demo.figures), learnt),
            box=box.ROUNDED,
            border_style="dim",
            title=f"simulated fleet: {_counts(demo.figures)}",
            title_align="left",
            subtitle=f"console at {demo.stage.console.url}, {clock}, Ctrl-C stops",
            subtitle_align="right",
            width=min(self._console.width, 120),
        )


def _grid(*columns: Column) -> Table:
    for column in columns:
        column.no_wrap = True
    return Table.grid(*columns, padding=(0, 1), expand=True)


def _headlines(figures: HeadlineFigures) -> Table:
    helpfulness = figures.helpfulness
    tiles = (
        ("Silence rate", _percent(figures.silence, 1), _of(figures.silence, "events")),
        ("Never cued", _percent(figures.never_cued), _of(figures.never_cued, "tasks")),
        ("Helpfulness", _percent(helpfulness), _of(helpfulness, "reported")),
        ("To cue", _latency(figures), "on average"),
    )
    grid = _grid(*(Column(ratio=ratio) for ratio in (23, 18, 20, 15)))
    grid.add_row(*(Text.assemble(f"{name} ", (value, "bold cyan")) for name, value, _ in tiles))
    grid.add_row(*(Text(basis, "dim") for *_, basis in tiles))
    return grid


def _trail(desk: Desk, ascii_only: bool) -> Text:
    """A mark for each thing that the agent did, with its failures and cues standing out."""
    step, failure, cue = ".x!" if ascii_only else "·✗◆"
    marks = []
    for happened in desk.trail:
        if isinstance(happened, Cue):
            marks.append((cue, "bold yellow"))
        elif isinstance(happened, Action) and happened.status == "error":
            marks.append((failure, "red"))
        elif not isinstance(happened, Intent):
            marks.append((step, "green"))
    return Text.assemble(*marks[-_TRAIL:])


def _doing(desk: Desk) -> Text:
    text, style = _describe(desk.trail[-1]) if desk.trail else ("", "")
    return Text(display.excerpt(text, 200), style)


def _describe(happened: Event | Cue) -> tuple[str, str]:
    match happened:
        case Cue():
            return f"reads a cue: {happened.rule}", "bold yellow"
        case TaskStarted():
            return happened.goal, "bold"
        case Intent() | Action():
            first = next(iter(happened.args.values()))
            call = f"$ {first}" if happened.tool == "bash" else f"{happened.tool} {first}"
            failed = isinstance(happened, Action) and happened.status == "error"
            return call, "red" if failed else ""
        case Message() | Claim():
            return f'"{happened.text}"', "italic"
        case Plan():
            done = sum(step.status == "done" for step in happened.steps)
            return f"plan: {done} of {len(happened.steps)} steps done", ""
        case Item():
            return f"{happened.kind}: {happened.statement}", ""
        case TaskFinished():
            return f"finished: {happened.outcome}", "dim"
    return happened.type, ""


def _task(record: Cue | Feedback) -> tuple[str, str]:
    """Named as in the panel, unless someone else published it to the demo's Kafka."""
    fleet = None if record.fleet == FLEET else record.fleet
    return display.task_name(fleet, record.task_id), "bold"


def _cue(cue: Cue) -> RenderableType:
    """Shorter than `tail`'s view, so that two fit above the panel on a small terminal."""
    heading = Text.assemble(
        _task(cue),
        ("  cue  ", "dim"),
        (display.safe(cue.rule), "bold yellow"),
        (f"  {cue.recommended_action}", "bold"),
    )
    sources = f" ({display.safe(', '.join(cue.source_refs), 200)})"
    body = Text.assemble(display.safe(cue.cue), (sources, "dim"))
    return Group(heading, Padding(body, (0, 0, 0, 2), expand=False), Text())


def _verdict(feedback: Feedback) -> Text:
    seen = feedback.action_taken or feedback.outcome or ""
    return Text.assemble(
        _task(feedback),
        ("  reported verdict  ", "dim"),
        (feedback.verdict, _VERDICT_STYLES.get(feedback.verdict, "")),
        (f"  {display.safe(seen, 200)}", "dim"),
    )


def _counts(figures: HeadlineFigures) -> str:
    return f"{display.counted(figures.events, 'event')}, {display.counted(figures.cues, 'cue')}"


def _percent(share: Share, digits: int = 0) -> str:
    return "-" if share.value is None else f"{share.value:.{digits}%}"


def _of(share: Share, things: str) -> str:
    return f"{share.part:,} of {share.whole:,} {things}"


def _latency(figures: HeadlineFigures) -> str:
    return "-" if figures.mean_latency is None else f"{figures.mean_latency * 1000:,.0f} ms"
