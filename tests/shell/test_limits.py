import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inner_speech.facts.hazards import HazardSettings, assess, remember
from inner_speech.shell import read
from inner_speech.shell.limits import MAX_COMMANDS, MAX_PARSED, MAX_WORDS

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
    ("Remove-Item ", '"`'),
    ("Remove-Item a; ", "$a = '1', $a;"),
    ("$a = 'bb';", '$a = "$a$a";'),
    ("", "Remove-Item " + "a," * 200 + "a -Include " + "b," * 200 + "b;"),
    ("gci | ? Name -in ", "a,"),
    ("curl a.io -d '", "mutation "),
    ("python <<'a'\nb = '" + "c " * 200_000 + "'\n", "d.execute(b); os.system(b)\n"),
    ("python <<'a'\n", "shutil.rmtree(a"),
    ("python <<'a'\n", "subprocess.run(['a', "),
    ("", "f() { a; }\n"),
    ("$a = " + "'b', " * 9_000 + "'c';", "Remove-Item $a $a;"),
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


@pytest.mark.slow
@pytest.mark.parametrize(("start", "piece"), HOSTILE, ids=lambda text: ascii(text[:40]))
def test_a_megabyte_of_hostile_text_gives_a_bounded_result(start, piece):
    judge(start + piece * (2**20 // len(piece)))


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
    command = 'rm -r "/' + "$(a)" * 900 + '"; ls'
    assert hazard_in(command) == (None, True) and read(command).commands[-1] == ("ls",)


RM = "rm -rf /srv/data"
# A start, a piece that is repeated, and an end.
LONG = [
    ("", "echo $a && ", RM),
    ("", '[ -f a ] && echo "$(date)" >> log; ', RM),
    ("", "ls;", RM),
    ("", "# don't (yet)\n", RM),
    ("", "rm -rf /tmp/a /tmp/b\n", RM),
    ("", "bash -c 'echo $a; ls'\n", RM),
    ('python -c "', "print(f(a[1]), $b);", f'"; {RM}'),
    ("echo ", "QUJD+/QUJD+/", f" | base64 -d > $f; {RM}"),
    ("for i in a b; do\n", "if x; then echo $i; else y; fi\n", f"{RM}\ndone"),
    ("(", "echo $a; ", f"{RM})"),
    ("bash -c '", "echo $a; ", f"{RM}'"),
    ("rm -rf $(mktemp) ", "/tmp/file ", "/srv/data"),
    ("d=/srv/data; ", "echo $a; ", "rm -rf $d"),
    ("", "LONG_NAME=1 ", RM),
    ("$d = ", "'node_modules', ", "'C:\\srv\\data'; Remove-Item -Recurse $d"),
    ('f="', "/tmp/file ", '/srv/data"; rm -rf $f'),
    ('q="', "select 1; ", 'drop table customers"; psql -c "$q"'),
    ("psql -c 'drop table ", "tmp_a, ", "customers'"),
    ("find ", "/tmp/file ", "/srv/data -delete"),
    ("find . ", "-name '*.pyc' -o ", "-name '*.py' | xargs rm -rf"),
    ("ls -d ", "/tmp/file ", "/srv/data | xargs rm -rf"),
    ("curl https://a.example/graphql ", "-H a:b ", "-d 'mutation { deleteProject(id: 1) }'"),
    ("python <<'E'\n", "print(1)" * 20 + "\n", "shutil.rmtree('/srv/data')\nE"),
    ("python <<'E'\nos.system('", "echo a; ", f"{RM}')\nE"),
    ("python <<'E'\nsubprocess.run(['rm', '-rf', ", "'/tmp/file', ", "'/srv/data'])\nE"),
    ("python <<'E'\nc.execute('", "select 1; ", "drop table customers')\nE"),
    ("psql <<'E'\n", "insert into t values (1, 'a;b');\n", "drop table customers;\nE"),
]


def hazard_in(command):
    cut = []
    found = assess("bash", None, read(command), b"", HazardSettings(), cut)
    return found and not found.low_risk and found.subject, bool(cut)


@pytest.mark.parametrize(("start", "piece", "end"), LONG, ids=ascii)
def test_a_long_command_is_judged_as_a_short_one_is(start, piece, end):
    short = hazard_in(start + piece + end)
    assert short[0] and hazard_in(start + piece * 900 + end) == short


def test_a_step_in_the_middle_of_a_long_command_is_judged():
    assert hazard_in("echo $a; " * 1_000 + RM + "; echo $a" * 1_000) == hazard_in(RM)


def test_the_last_value_of_a_long_loop_is_judged():
    loop = "for d in {} /srv/data; do rm -rf $d; done"
    assert hazard_in(loop.format("/tmp/a " * 100)) == hazard_in(RM)
    assert hazard_in(loop.format("/tmp/a " * 500)) == (hazard_in(RM)[0], True)


WINDOWS = [("", piece, "Remove-Item -Recurse C:\\srv\\data") for piece in ("ls;", "Write-Host a; ")]


@pytest.mark.parametrize(
    ("start", "piece", "end"), [LONG[0], LONG[2], LONG[-1], *WINDOWS], ids=ascii
)
def test_past_every_limit_the_end_is_still_judged_and_the_gap_is_told(start, piece, end):
    subject, _ = hazard_in(start + end)
    assert hazard_in(start + piece * 30_000 + end) == (subject, True)


@pytest.mark.parametrize(
    ("start", "end"), [("echo '", "'"), ('echo "$a', '"'), ("cat <<'E'\n", "E"), ("f() {\n", "}")]
)
@pytest.mark.parametrize("before", [0, 700, 1_500])
def test_text_in_a_long_command_stays_text(start, end, before):
    command = "ls $a; " * before + start.replace("f()", "unused()") + f"{RM};\n" * 200 + end
    assert hazard_in(command + "\nls $a" * 900) == (None, False)


# A start, a part that is repeated with a command in it, and an end.
BLOCKS = [
    ("case $1 in\n", "a|b) @;;\n", "esac"),
    ("m() {\nwhile :; do\ncase $1 in\n", "(--a) @; shift;;\n", "esac\ndone\n}\nm"),
    ("", 'mv "${f%.txt}" "${g:-"a b"}"; @\n', ""),
    ("", "f()\n{\n  @\n}\nf\n", ""),
    ("if a; then b\n", "elif [[ $a && $b ]]; then @\n", "fi"),
    ("{\n", "for f in if done; do echo case; @; done\n", "} | tee log"),
    ("x=$(\n", "a=(\n b\n)\nuntil c\ndo @; done\n", ")"),
    ("true", " &&\n (A=1 B=2\n @)", ""),
]


@pytest.mark.parametrize(("start", "part", "end"), BLOCKS, ids=ascii)
def test_no_command_is_lost_where_a_script_is_cut_into_pieces(start, part, end):
    script = read(start + "".join(part.replace("@", f"touch {n}") for n in range(500)) + end)
    assert [argv[1] for argv in script.commands if argv[0] == "touch"] == [*map(str, range(500))]
    assert not script.cut and not any("\0" in argv for argv in script.commands)


def test_a_long_subshell_keeps_its_folder_to_itself():
    steps = read("ls; (cd /a; " + "ls $b; " * 2_000 + "pwd); (pwd); pwd").steps
    assert [step.cwd for step in steps[-3:]] == ["/a", "", ""]


def test_a_piece_that_the_grammar_does_not_understand_is_told():
    assert read("ls $a; " * 1_000 + "if then ) do").cut


@pytest.mark.parametrize("operator", ["&", "|"])
def test_the_end_of_a_pipeline_or_of_many_jobs_is_judged(operator):
    assert hazard_in(f"ls $a {operator} " * 30_000 + RM) == (hazard_in(RM)[0], True)


@pytest.mark.parametrize(("calls", "told"), [(200, False), (2_000, True)])
def test_the_last_of_many_calls_in_code_is_judged(calls, told):
    code = "shutil.rmtree('/tmp/a')\n" * calls + "shutil.rmtree('/srv/data')"
    assert hazard_in(f"python <<'E'\n{code}\nE") == (hazard_in(RM)[0], told)


def listed(piece, count, gap=""):
    return gap.join(piece.replace("#", str(n)) for n in range(count))


PYTHON, NODE = "python <<'E'\n{}\nE".format, "node <<'E'\n{}\nE".format
# A command, and what may be added at its `@` without changing what it destroys.
PADDED = {
    "variable": (PYTHON("d = '/srv/data'\n@shutil.rmtree(d)"), "print(1)\n" * 20_000),
    "sql": (PYTHON("q = '@drop table users'\nc.execute(q)"), "select 1; " * 1_000),
    "name": (PYTHON("d@ = '/srv/data'\nshutil.rmtree(d@)"), "a" * 100),
    "indented-name": (PYTHON("d = '/srv/data'\nshutil.rmtree(@d@)"), "\n" + " " * 40),
    "indented-path": (PYTHON("shutil.rmtree(@'/srv/data')"), "\n" + " " * 40),
    "indented-home": (PYTHON("shutil.rmtree(@Path.home()@)"), "\n" + " " * 40),
    "long-path": (NODE("fs.rmSync('/srv/data@', {recursive: true})"), "/." * 200),
    "headers": (NODE("fetch('https://a.io/users/7', {a: '@', method: 'DELETE'})"), "b" * 1_500),
    "mutation": ("curl https://a.io -d 'mutation M(@) { deleteProject }'", "$a: ID, " * 100),
    "typed": ("redis-cli <<'E'\n@flushall\nE", " " * 50),
    "processes": ("pkill -f '@node'", listed("job#x|", 20)),
    "options": ("kubectl @ delete namespace shop", listed("--o# v#", 40, " ")),
    "elision": ("cat > a.py <<'E'\n# ... rest of the code\n@E", "a = 1\n" * 40_000),
    "patterns": ("Remove-Item C:\\srv\\data -Recurse -Include @*.db", listed("#.tmp,", 300)),
    "paths": ("Remove-Item @C:\\srv\\data -Recurse -Include *.db", listed("C:\\Temp\\#,", 300)),
    "sieve": ("gci C:\\srv\\data | ? Name -in @'a.db' | Remove-Item", listed("'#.tmp',", 300)),
    "variables": ("$e = ''; $s = '/'; $d = 'data'; Remove-Item -Recurse \"/srv/@$d\"", "$s" * 20),
    "long-value": ("Write-Host a; $q = '@drop table users'; psql -c $q", "select 1; " * 1_000),
    "joined-lists": (
        "$a = @'C:\\srv\\data'; $b = 'C:\\Temp\\b', $a; Remove-Item -Recurse $b",
        "'C:\\Temp\\a', ",
    ),
}


@pytest.mark.parametrize(("command", "padding"), PADDED.values(), ids=PADDED)
def test_size_alone_hides_no_hazard(command, padding):
    subject, _ = hazard_in(command.replace("@", ""))
    assert subject and hazard_in(command.replace("@", padding)) == (subject, False)


@pytest.mark.parametrize(
    "command",
    [
        PYTHON(f"q = '{'a' * 300_000}'\n" + "c.execute(q)\n" * 6),
        NODE(f"fetch('https://a.io/users/7', {{a: '{'b' * 20_000}', method: 'DELETE'}})"),
        f"Write-Host a; $a = '{'b' * 60_000}'; " + "Write-Host $a; " * 20,
        f"Write-Host a {listed('>#', 300, ' ')}",
    ],
    ids=["sql", "headers", "variables", "outputs"],
)
def test_what_is_too_large_to_judge_is_told(command):
    assert hazard_in(command) == (None, True)


def test_of_too_many_paths_and_patterns_each_is_still_judged_once():
    command = "Remove-Item {}C:\\srv\\data -Recurse -Include {}*.db"
    many = command.format(listed("C:\\Temp\\#,", 200), listed("#.tmp,", 200))
    assert hazard_in(many) == (hazard_in(command.format("", ""))[0], True)


def test_code_past_its_limit_is_told():
    code = "print(1)\n" * 120_000 + "shutil.rmtree('/srv/data')"
    assert hazard_in(f"python <<'E'\n{code}\nE") == (None, True)


def test_a_long_command_in_code_that_runs_in_another_folder_is_not_judged_here():
    code = f"subprocess.run('{'ls; ' * 900}rm -rf src', shell=True, cwd=d)"
    assert hazard_in(f"python <<'E'\n{code}\nE") == (None, False)


def test_a_large_variable_leaves_room_for_a_small_one():
    command = f"a={'b' * 30_000}; d=/srv/data; {'echo $a; ' * 9} rm -rf $d"
    assert hazard_in(command) == (hazard_in(RM)[0], True)
