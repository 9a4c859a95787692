"""The real command, as a next release that keeps the rules for upgrades might be.

It adds a field to each task's state and to the checkpoint, and writes no new format.
"""

import msgspec

from inner_speech.cli import main
from inner_speech.engine.state.codec import load
from inner_speech.worker.partitions.transactions import Transactions

ADDED = "added by the next release"


def _with_a_field(state):
    return state[:1] + msgspec.msgpack.encode([*msgspec.structs.astuple(load(state)), ADDED])


if __name__ == "__main__":
    commit = Transactions.commit

    async def commit_more(transactions, snapshot):
        snapshot.states = {
            key: state and _with_a_field(state) for key, state in snapshot.states.items()
        }
        snapshot.checkpoint = msgspec.json.encode(
            msgspec.json.decode(snapshot.checkpoint) | {ADDED: True}
        )
        await commit(transactions, snapshot)

    Transactions.commit = commit_more
    main()
