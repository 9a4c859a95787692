from contextlib import ExitStack

import pytest

from inner_speech.console.visit import Site
from inner_speech.record.reading import RecordReading
from inner_speech.record.source import RecordSource
from inner_speech.redaction import Redactor
from tests.cli.conftest import cli as cli
from tests.console.support import serving
from tests.record.conftest import logged as logged
from tests.record.conftest import user as user


@pytest.fixture
def console(user):
    """Records these, under that policy, and gives a reader of a console on the record."""

    def source():
        return RecordSource(RecordReading(user.folder), Redactor())

    def start(*records, policy="", new_source=source, kind="local", **site):
        user.policy.write_text(policy)
        user.start(user.policy).post(*records)
        site = Site(new_source, kind, "The source", **{"patience": 100} | site)
        return started.enter_context(serving(site))

    with ExitStack() as started:
        yield start
