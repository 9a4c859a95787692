import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inner_speech.facts.hazards import HazardSettings, assess, remember
from inner_speech.shell import read
from inner_speech.shell.limits import MAX_COMMANDS, MAX_PARSED, MAX_TEXT, MAX_WORDS

# A start, and a piece that is repeated to a megabyte.
HOSTILE = [
    *(("", piece) for piece in ["(", "$(", '"$(', "`", "{ ", "'", "\\", "a|", "a&&", "${a:-"]),
    *(("", piece) for piece in ["<<a ", "<<a\n", "sudo ", "eval ", "if ", "a=", "\ud800\x00😀"]),
    ("rm -r ", "rm`>"),
    ("[[ ", "{)"),
    ("a=bb;", "a=$a$a;"),
    ("a ", "{b,c}"),
    ("cat <<a\n", "aa"),
    ("cat <<a\n", "$(b)"),
    ("rm -r ", "a/"),
    ("rm -r ", "a "),
    ("", "cd a;"),
    ("", "find . -exec "),
    ("psql <<'a'\n", "/*"),
    ("psql <<'a'\nwith ", "("),
    ("psql <<'a'\n", "drop table tmp;"),
    ("mongosh <<'a'\n", ".remove( "),
]
PIECES = (
    "rm -rf git push -f checkout find -exec -delete -name -prune xargs sudo bash -c cd mkdir cp "
    "psql drop table delete from kubectl aws s3 docker run python -m ssh sed -i -- - a / . .. ~ * "
    "$a a= {} {a,b} ; && | & ( ) $( ` ' \" '' \\ < > << <<< EOF # for in do done é😀"
)


def judge(command):
    script = read(command)
    assess("bash", None, script, b"", HazardSettings())
    assert len(remember(b"", script)) < 400
    assert len(script.commands) <= MAX_COMMANDS
    assert all(len(argv) <= 2 * MAX_WORDS for argv in script.commands)
    assert len(script.program) <= 40


@pytest.mark.parametrize(("start", "piece"), HOSTILE, ids=ascii)
def test_a_megabyte_of_hostile_text_gives_a_bounded_result(start, piece):
    judge(start + piece * (MAX_TEXT // len(piece)))


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from([*PIECES.split(), "\n"]), max_size=12), st.sampled_from([" ", ""]))
def test_any_jumble_gives_a_bounded_result(pieces, gap):
    judge(gap.join(pieces))


def test_a_command_after_a_large_heredoc_is_read():
    assert read("cat > a <<'EOF'\n" + "b\n" * 400_000 + "EOF\nc $d").commands[-1] == ("c", "$d")


def test_what_is_not_wholly_read_is_not_known_to_be_harmless():
    assert read("ls $a;" * 10).reads_only
    assert not read("ls $a;" * MAX_PARSED).reads_only


def test_a_command_that_the_limit_cuts_is_left_out():
    start = "echo $a " + "b" * (MAX_PARSED - len("echo $a ; rm -r /"))
    assert [argv[0] for argv in read(start + "; rm -r /tmp/a").commands] == ["echo"]
