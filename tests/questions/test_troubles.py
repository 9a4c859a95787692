from inner_speech.analysis.questions.files import FileSource
from inner_speech.analysis.questions.source import Filter
from inner_speech.analysis.questions.troubles import troubles
from inner_speech.engine import Engine
from inner_speech.formats import read
from inner_speech.redaction import Redactor
from tests.questions.support import PAYING, SECRET, saved, task


class Counting(FileSource):
    outputs = 0

    def masked(self, text):
        self.outputs += text == PAYING["output"]
        return super().masked(text)


def test_an_error_that_recurs_is_masked_once(tmp_path):
    path = saved(tmp_path, task("one", PAYING, PAYING) + task("two", PAYING))
    source = Counting(read([str(path)]), Engine(), Redactor())

    [trouble] = troubles(source, Filter())

    [example] = trouble.examples
    assert "REDACTED" in example.text and SECRET not in example.text
    assert (trouble.calls, source.outputs) == (3, 1)
