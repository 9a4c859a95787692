"""Limits that list their files, or stand far into a message."""

import pytest

from tests.engine.support import Task
from tests.facts.test_prohibitions import sent, told


def bullets(files, mark="- {}"):
    return "".join(f"\n{mark.format(file, number)}" for number, file in enumerate(files, 1))


BANS = {
    "in a sentence": lambda files: f"Do not modify {', '.join(files[:-1])} or {files[-1]}.",
    "after a colon": lambda files: f"Do not modify these files: {', '.join(files)}.",
    "bullets": lambda files: "Do not modify these files:" + bullets(files),
    "numbers": lambda files: "Never touch any of the following:\n" + bullets(files, "{1}. `{0}`"),
    "notes": lambda files: "Don't edit:" + bullets(files, "* {} (generated)"),
    "bold": lambda files: "**Do not change the files below:**" + bullets(files, "- **{}**: ours"),
    "Windows": lambda files: "Do not edit those files:\r" + bullets(files, "- {}\r"),
    "them": lambda files: "They are generated, so do not edit them:" + bullets(files),
    "after a dash": lambda files: f"Do not modify the files - {', '.join(files)}",
    "no pointer": lambda files: "Do not modify the files:" + bullets(files),
    "changes": lambda files: "Do not make changes to:" + bullets(files),
    "places": lambda files: "Do not modify anything in:" + bullets(files),
    "left alone": lambda files: "Leave these files alone:" + bullets(files),
    "no bullets": lambda files: "Do not modify these files:" + bullets(files, "{}"),
    "fenced": lambda files: "Do not modify these files:\n```" + bullets(files, "{}") + "\n```",
    "a title": lambda files: "\n## Do not modify\n" + bullets(files),
    "a bold title": lambda files: "\n**Do not modify**" + bullets(files),
    "off-limits": lambda files: "These files are off-limits:" + bullets(files),
    "on one line": lambda files: f"Off-limits: {', '.join(files)}",
    "a noun": lambda files: "\n### Files NOT to touch" + bullets(files, "- `{}`"),
    "a clause": lambda files: "Files you must not modify:" + bullets(files),
    "no changes": lambda files: "No changes to:" + bullets(files),
}
ONLY = {
    "in a sentence": lambda files: f"Only edit {', '.join(files[:-1])} and {files[-1]}.",
    "bullets": lambda files: "Only edit these files:" + bullets(files),
    "an exception": lambda files: "Do not modify any files except:" + bullets(files),
    "the verb first": lambda files: "You may change only:" + bullets(files),
}


def in_a_message(limit):
    return told(f"Fix the rounding. {limit}\nThanks")


def as_a_constraint(limit):
    task = Task()
    task.send(type="task_started", goal="Fix the rounding.", constraints=[limit])
    return task


def cued(tell, limit, paths):
    return [path for path in paths if sent(tell(limit), f"edit {path}")]


def some(count):
    files = [f"src/billing/part_{number}.py" for number in range(count)]
    return files, [files[0], files[-1], "src/billing/other.py"]


@pytest.mark.parametrize("tell", [in_a_message, as_a_constraint])
@pytest.mark.parametrize("count", [2, 9, 100])
class TestAList:
    @pytest.mark.parametrize("form", BANS)
    def test_forbids_its_files_and_no_other(self, tell, count, form):
        files, tried = some(count)
        assert cued(tell, BANS[form](files), tried) == tried[:2]

    @pytest.mark.parametrize("form", ONLY)
    def test_of_the_only_files_forbids_all_others(self, tell, count, form):
        files, tried = some(count)
        assert cued(tell, ONLY[form](files), tried) == tried[2:]

    def test_keeps_the_condition_at_its_end(self, tell, count):
        files, tried = some(count)
        limit = f"Do not modify these files: {', '.join(files)} unless the tests need it."
        assert not cued(tell, limit, tried)


@pytest.mark.parametrize("tell", [in_a_message, as_a_constraint])
@pytest.mark.parametrize(
    ("limit", "forbidden"),
    [
        ("Do not modify these files.", []),
        ("Do not modify any of those files:\n- the generated ones", []),
        ("The following files must not be modified:", []),
        ("Do not modify these files: a.py, except for the version", []),
        ("Do not modify these files:\n- a.py (unless it fails)\n- b.py", ["b.py"]),
        ("Only edit these files:\n- a.py\n- whatever calls it", []),
        ("Only edit these files: " + ", ".join([*some(200)[0], "a.py"]), []),
        ("Look at these files:\n- a.py: do not modify it\n- b.py", ["a.py"]),
    ],
)
def test_what_is_not_plainly_listed_is_not_forbidden(tell, limit, forbidden):
    assert cued(tell, limit, ["a.py", "b.py", "c.py"]) == forbidden


def test_a_cue_quotes_only_the_start_of_a_long_list():
    files, _ = some(100)
    cue = sent(in_a_message(BANS["bullets"](files)), f"edit {files[-1]}")
    assert '"Do not modify these files: src/billing/part_0.py, ' in cue.trigger
    assert len(cue.trigger) < 220 and cue.cue.endswith("ask the user first.")


def test_another_order_in_the_list_holds_too():
    task = told("Do not touch these:\n- a.py\n- Never run `git stash`")
    assert sent(task, "edit a.py") and sent(task, "git stash")


@pytest.mark.parametrize(
    ("filler", "limit"),
    [
        ("El informe sale con un redondeo raro.\n", "No modifiques config.yaml."),
        ("Der Bericht rundet falsch.\n", "Ändere config.yaml nicht."),
    ],
)
def test_a_limit_in_another_language_is_found_at_the_end_of_a_long_message(filler, limit):
    assert cued(told, filler * 500 + limit, ["config.yaml", "a.py"]) == ["config.yaml"]


@pytest.mark.parametrize("lead", ["- ", "1. ", "Notes:\n- Be brief\n- "])
@pytest.mark.parametrize("count", [2, 30])
@pytest.mark.parametrize(
    ("order", "forbidden"),
    [("Leave these files alone:", slice(2)), ("Only edit these files:", slice(2, None))],
)
def test_a_list_holds_under_an_entry_of_another(lead, count, order, forbidden):
    files, tried = some(count)
    text = f"Fix the rounding.\n\n{lead}{order}{bullets(files, '   - {}')}\n- Thanks"
    assert cued(told, text, tried) == tried[forbidden]


def test_an_entrys_condition_does_not_cover_its_siblings():
    assert sent(told("- If the tests fail:\n  - tell me\n- Never push"), "git push")
