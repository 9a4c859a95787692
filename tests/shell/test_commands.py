"""What would run."""

import pytest

from inner_speech.shell import read


def runs(command):
    return [" ".join(argv) for argv in read(command).commands]


@pytest.mark.parametrize(
    "command",
    [
        "rm -r a",
        "\\rm -r a",
        "r''m \"-r\" 'a'",
        "rm \\\n  -r a",
        "rm -r a # not b",
        "rm -r a\r\n",
        "rm 2>/dev/null -r a",
        "A=1 B='x y' rm -r a",
        "sudo -u root env -i A=1 nice -n 5 timeout -k 1 5s rm -r a",
        "nohup time command rm -r a &",
        "bash -lc 'rm -r a'",
        "sh -c \"sh -c 'rm -r a'\"",
        "su root -c 'rm -r a'",
        "eval 'rm -r' a",
        "bash <<'EOF'\nrm -r a\nEOF",
        "bash <<< 'rm -r a'",
        "ssh -p 22 host 'rm -r a'",
        "ssh host -t rm -r a",
        "ssh host <<EOF\nrm -r a\nEOF",
        "docker exec -u root -it box rm -r a",
        "docker compose -f x.yml exec web sh -c 'rm -r a'",
        "kubectl -n x exec pod -- rm -r a",
        "uv run --with b rm -r a",
        "poetry run rm -r a",
        "conda run -n e rm -r a",
        "npx -y rm -r a",
        "xargs -n 1 rm -r a",
        "watch -n 2 'rm -r a'",
        "(rm -r a)",
        "{ rm -r a; }",
        "! rm -r a",
        "case $x in y) rm -r a;; esac",
    ],
)
def test_quotes_and_wrappers_are_seen_through(command):
    assert runs(command) == ["rm -r a"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("a && b || c; d | e & f", ["a", "b", "c", "d", "e", "f"]),
        ("if a; then b; else c; fi", ["a", "b", "c"]),
        ("while a; do b; done", ["a", "b"]),
        ("a $(b `c`)", ["c", "b $(...)", "a $(...)"]),
        ('a "x $(b) y"', ["b", "a x $(...) y"]),
        ("diff <(a) <(b)", ["a", "b", "diff $(...) $(...)"]),
        ('[ -n "$(a)" ] && b', ["a", "test", "b"]),
        ("a ${x:-$(b)}", ["b", "a $(b)"]),
        (
            "find . -exec a {} \\; -exec b {} +",
            ["find . -exec a {} ; -exec b {} +", "a {}", "b {}"],
        ),
        ("echo 'a b' | sh", ["echo a b", "a b"]),
        ("python3 -u -m pip list", ["pip list"]),
        ("python3 x.py -m y", ["python3 x.py -m y"]),
        ("command -v rm", ["command -v rm"]),
        ("bash -n -c 'a'", ["bash -n -c a"]),
        ("f() { a; }", []),
        ("f() { a; }; f", ["a", "f"]),
        ("# a", []),
        ("", []),
        ("a 'é😀' \"$x ü\"", ["a é😀 $x ü"]),
    ],
)
def test_commands_come_in_the_order_in_which_they_run(command, expected):
    assert runs(command) == expected


@pytest.mark.parametrize(
    ("command", "last"),
    [
        ('d=x; a "$d/y" ${d}z', "a x/y xz"),
        ('d=x; a "$d $d"', "a x x"),
        ("d=x b; a $d", "a $d"),
        ("a '$HOME' $HOME/x $PWD $(pwd)", "a $HOME ~/x . ."),
        ("a ${d:-x} ${e:?}/f", "a x $e/f"),
        ("for d in x y; do a $d/z; done", "a x/z y/z"),
        ('d=(x y); a "${d[@]}"', "a x y"),
        ("a x/{b,c}/{d,e}", "a x/b/d x/b/e x/c/d x/c/e"),
        ('a "{b,c}"x {}', "a {b,c}x {}"),
        ('a "\\$x \\" \\n"', 'a $x " \\n'),
        ('a "$(cat <<\'EOF\'\nit\'s "b" )\nEOF\n)"', 'a it\'s "b" )'),
    ],
)
def test_words_are_expanded_as_far_as_they_are_known(command, last):
    assert runs(command)[-1] == last


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cat <<'EOF' > f\nb $(c)\nEOF\nd", ["cat", "d"]),
        ("cat > f <<EOF\nb\n EOF\nEOFx\nEOF\nd", ["cat", "d"]),
        ("cat <<-EOF\n\tb\n\tEOF\nd", ["cat", "d"]),
        ("cat <<A; cat <<B\nb\nA\nc\nB\nd", ["cat", "cat", "d"]),
        ("cat <<EOF | a && b\nc\nEOF", ["cat", "a", "b"]),
        ("cat <<EOF # it's\nb\nEOF\nd", ["cat", "d"]),
        ("cat <<EOF\nnever closed\nb", ["cat"]),
        ("a '<<EOF'\nb", ["a <<EOF", "b"]),
        ('a "<<EOF"\nb', ["a <<EOF", "b"]),
        ("a # <<EOF\nb", ["a", "b"]),
        ("a $((1 << 2))\nb", ["a $((1 << 2))", "b"]),
        ('cat <<EOF\nit\'s "$(b)" `c`\nEOF', ["b", "c", "cat"]),
        ("cat <<EOF\n\\$(b) \\`c\\`\nEOF", ["cat"]),
    ],
)
def test_a_heredoc_is_text_but_for_what_the_shell_expands(command, expected):
    assert runs(command) == expected
