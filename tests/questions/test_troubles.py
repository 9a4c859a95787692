from inner_speech.analysis.questions.files import FileSource
from inner_speech.analysis.questions.source import Filter
from inner_speech.analysis.questions.troubles import troubles
from inner_speech.engine import Engine
from inner_speech.formats import read
from inner_speech.redaction import Redactor
from tests.questions.support import PAYING, SECRET, saved, task


class Counting(Redactor):
    outputs = 0

    def mask(self, value, task_id=""):
        self.outputs += SECRET in getattr(value, "output", value)
        return super().mask(value, task_id)


def test_an_error_that_recurs_is_masked_once(tmp_path):
    path = saved(tmp_path, task("one", PAYING, PAYING) + task("two", PAYING))
    source = FileSource(read([str(path)]), Engine(), Counting())

    [trouble] = troubles(source, Filter())

    [example] = trouble.examples
    assert "REDACTED" in example.text and SECRET not in example.text
    assert (trouble.calls, source.redactor.outputs) == (3, 1)
