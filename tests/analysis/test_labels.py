import pytest

from inner_speech.analysis import labels
from inner_speech.analysis.labels import Label, read_labels
from inner_speech.analysis.text_files import BadFile
from tests.formats.support import save

CLEAN = "task_id\tgroup\toutcome\na\tcafé\tfailure\n007\tweb\tsuccess\n"
RUNS = {("", "a"): Label(True, "café"), ("", "007"): Label(False, "web")}

AS_SAVED = {
    "tabs": CLEAN,
    "commas": CLEAN.replace("\t", ", "),
    "semicolons": "sep=;\r\n" + CLEAN.replace("\t", ";").replace("\n", "\r\n"),
    "spaces": CLEAN.replace("\t", "   "),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "title and gaps": "Each task and its outcome\n\n" + CLEAN.replace("\n", "\n\t\t\n"),
    "two spellings": CLEAN + "a\tCAFE\u0301\tfailure\n",
    "header twice": CLEAN + CLEAN,
    "own words": '"Result","Task ID","Group",\n" FAILED ",a,café,\nPass,007,web,\n',
    "flags": "id,group,resolved\na,café,0\n007,web,TRUE\nb,web,\n",
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(tmp_path, form):
    assert read_labels(save(tmp_path, AS_SAVED[form])) == (RUNS, [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b\tweb\t1", "the outcome is '1', not success or failure"),
        ("b\tweb", "the row has too few columns"),
        ("\tweb\tsuccess", "the row has no task_id"),
        ("a\tcafé\tsuccess", "a already has another label"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_is_read(tmp_path, row, cause):
    assert read_labels(save(tmp_path, CLEAN + row)) == (RUNS, [f"line 4: {cause}"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a\tfailure\n", "no header"),
        ("task_id\toutcome\n", "no row has an outcome"),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
        (b"PK\x03\x04", "workbook"),
        (CLEAN * 100, "over the limit"),
    ],
    ids=range(5),
)
def test_an_unusable_table_is_refused_with_its_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(labels, "LABEL_BYTES", 1_000)
    with pytest.raises(BadFile, match=cause):
        read_labels(save(tmp_path, content))
