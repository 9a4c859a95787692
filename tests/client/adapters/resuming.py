"""The new process, in which the paused chats of a file go on. It leaves there what came of them."""

import asyncio
import pickle
import sys
from pathlib import Path

import inner_speech
from inner_speech.client.ends.local import LocalEnd
from tests.client.adapters.support import HOLDING, RESUMED


async def resumed(kind, mode, approved, saved, script, records):
    LocalEnd.send = records.spy()
    chat = kind(kind.adapter(inner_speech.connect("local://", policy=HOLDING)), mode=mode)
    vars(chat.script).update(vars(script))
    await chat.load(saved)
    assert await chat.decide(approved, *RESUMED) == "Shipped."
    await chat.say("Thanks.", "Gladly.")
    return chat.script, records, approved


if __name__ == "__main__":
    file = Path(sys.argv[1])
    paused = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps([asyncio.run(resumed(*each)) for each in paused]))
