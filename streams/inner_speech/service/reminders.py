"""An event that tells the engine nothing, sent for the sake of an answer."""

from inner_speech.engine.state.repeats import REMINDER
from inner_speech.protocol import Event, Message


def reminder(task: tuple[str, str], event_id: str) -> Event:
    """Kafka acknowledges it with its time, and a worker gives any receipt that it asks for.

    The engine ignores it, whether or not it has had an event with that id.
    """
    ids = {"fleet": task[0], "task_id": task[1], "agent_id": REMINDER, "event_id": event_id}
    return Message.model_validate(ids | {"role": "assistant", "text": ""})
