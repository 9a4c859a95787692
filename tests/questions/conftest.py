from tests.cli.conftest import cli as cli
from tests.record.conftest import clock as clock
from tests.record.conftest import logged as logged
from tests.record.conftest import user as user
