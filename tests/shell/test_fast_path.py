from hypothesis import given, settings
from hypothesis import strategies as st

from inner_speech.shell import flat, grammar

WORDS = st.sampled_from(
    ["a", "-b", "c/d.e", "*.py", "~/f", "--g=h", "2", "'i j'", '"k;l"', "m'|'\"n\"", "''", '"\\d"']
)
REDIRECTS = st.sampled_from(["", "", " > o", " >>o", " 2>e", " 2>&1", " < i", " >'o p' 2>&1"])
COMMANDS = st.builds(
    lambda words, redirect: " ".join(["run", *words]) + redirect,
    st.lists(WORDS, max_size=4),
    REDIRECTS,
)
JOINED = st.tuples(st.sampled_from([" | ", "|", " && ", " || ", "; ", "\n", " &&\n"]), COMMANDS)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(COMMANDS, st.lists(JOINED, max_size=3))
def test_the_fast_path_agrees_with_the_grammar(first, rest):
    text = first + "".join(operator + command for operator, command in rest)
    walk = grammar.Walk(text, {})
    walk.parse(text, text)
    assert (flat.parse(text, {}), True) == (walk.found, walk.whole)


def test_the_fast_path_declines_whatever_has_structure():
    texts = ["a $b", 'a "$b"', "a `b`", "(a)", "a &", "a \\b", "a {b,c}", "a #b", "if a", "a 'b"]
    texts += ["a &&", "| a", "a >", "a 3>b", "a; then b", "a <(b)", "a >&2"]
    assert [text for text in texts if flat.parse(text, {}) is not None] == []
