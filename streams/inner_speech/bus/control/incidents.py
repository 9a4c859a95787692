"""Reading the incidents."""

from contextlib import suppress

from aiokafka.structs import ConsumerRecord

from inner_speech import wire
from inner_speech.bus.connection import Connection
from inner_speech.bus.follower import Follower
from inner_speech.bus.topics import Topic
from inner_speech.protocol import BadRecord, Incident


class IncidentFollower(Follower):
    topic = Topic.INCIDENTS

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self.open: dict[tuple[str, int], Incident] = {}
        """By fleet and signature, as `Engine.incidents` wants them."""

    def _begin(self) -> None:
        self._read: dict[tuple[str, int], Incident] = {}

    def _add(self, records: list[ConsumerRecord], *, live: bool) -> None:
        for record in records:
            with suppress(BadRecord):
                incident = wire.decode_incident(record.value)
                if incident.status == "open":
                    self._read[incident.fleet, incident.signature] = incident
                else:
                    self._read.pop((incident.fleet, incident.signature), None)

    def _settle(self) -> None:
        self.open = self._read
