"""`inner-speech checklist`"""

from typing import Final

_CHECKLIST: Final = """\
# A checklist for cueing yourself

Use it between steps, or put it in an agent's prompt. Most passes should end at step 2 or 3, with
nothing said.

## 1. Look at four things only (§12)

The goal, its constraints, whatever is unsettled, and what you are about to do.

## 2. Is there a reason to speak? (§10.1)

- [ ] I am losing sight of the goal, or am about to cross one of its limits.
- [ ] I am surer than my evidence allows.
- [ ] Two things that I rely on contradict each other.
- [ ] This approach has already failed several times.
- [ ] The next action is expensive, or hard to undo.
- [ ] The plan gets longer and nothing gets done.
- [ ] I am leaning on something remembered, which may be out of date.
- [ ] Everyone agrees, and all for the same reason.
- [ ] The user has asked for a different view.
- [ ] The work is entering a new phase, and the thread could be dropped.

Nothing ticked: carry on.

## 3. Is there a reason to keep quiet? (§10.2, §10.3)

- [ ] The next action is routine, safe and easy to undo.
- [ ] I would only be repeating instructions that are in plain view.
- [ ] It would change neither what I attend to nor what I do.
- [ ] I turned this cue down a moment ago, and have learnt nothing since.
- [ ] I am waiting on something outside the task.
- [ ] Stopping to think would cost more than the mistake.

Anything ticked: carry on. A cue that was rejected or satisfied rests until there is new evidence,
a new phase or a real failure, or until the condition set for its review is met.

## 4. Choose one mode (§6)

- Orientation: what is the objective, and which limit is easiest to forget?
- Goal maintenance: does this work bring a success criterion closer?
- Self-explanation: which one reason decides this choice?
- Micro-planning: what are the next three steps at most?
- Uncertainty check: which observation would settle the doubt?
- Self-regulation: which rule of the task applies here?
- Continuity: what is finished, and what is still open?
- Inside-Outsider: is the framing itself wrong? Go through step 5.

## 5. For Inside-Outsider, step out and come back (§11)

It suits a third attempt on the same theory, an easy consensus, work that swells short of its goal,
attachment to effort already spent, high stakes, or a user who asks what has been missed.

1. What am I taking for granted?
2. What would I notice at once if this were someone else's work?
3. Whose interests, which system or what span of time have I left out?
4. What could I observe that would make me drop the plan?
5. So what is the least that should change: continue, verify, redirect, pause or escalate?

Always answer the last. "The frame holds, continue" is a good answer. Do this once, never to the
review itself, and leave the goal as the user set it.

## 6. Say it once, and let it go (§12, §20)

- [ ] It is one cue, in as few words as will work, with one next step.
- [ ] It points to its evidence, and marks a guess as a guess.
- [ ] It is advice: whoever acts may accept, reject or defer it.
- [ ] It names the condition that ends it. When that is met, drop it.
"""


def command() -> None:
    """Print the manual checklist, which needs no service: the protocol's level L0.

    Example: `inner-speech checklist >> AGENTS.md`
    """
    from inner_speech.cli.views.display import console

    console().print(_CHECKLIST, end="", soft_wrap=True)
