"""A guard must never stop what the library would find true."""

from random import Random

from inner_speech.facts.conditions import outputs
from inner_speech.facts.conditions.expression import Expression, Scope, Variable
from inner_speech.facts.conditions.sieve import Sieve, beneath

SCOPE = Scope(
    (
        Variable("call.tool", "string"),
        Variable("call.ok", "bool"),
        Variable("call.files", "list<string>"),
        Variable("call.args", "dyn"),
    )
)
ATOMS = (
    *('call.tool == "a"', '"b.c" == call.tool', 'call.tool != "a"', 'call.tool in ["a", "B"]'),
    *('call.tool.startsWith("b.")', 'call.tool.endsWith("c")', 'call.tool.matches("^.$")'),
    *('call.tool.lowerAscii() == "b"', 'call.tool.lowerAscii().contains("b")', 'call.tool == ""'),
    *("call.ok", "!call.ok", "call.ok == false", "call.args.x", "!call.args.x", "true"),
    *("call.args.x > 0", "call.args.x == 1", "call.args.x == null", 'call.args.x in [1, "a"]'),
    *("has(call.args.x)", "!has(call.args.x)", "has(call.args.x) == false", 'call.args.x == ""'),
    *('"x" in call.args', '"a" in call.args.x', 'call.args["x"].y == "a"', "size(call.args.x) < 2"),
    *('call.args.x.contains("é")', 'call.args.x.exists(e, e == "a")', "call.args.x == true"),
    *('call.files.exists(f, f.endsWith("a") && f.startsWith("b"))', '"a" in call.files'),
    *('call.files.all(f, f == "a")', 'call.files.exists(f, call.tool == "a")', "call.files == []"),
    *('call.files.exists(call, call == "a")', "call.tool in call.files", 'call.args.x != "a"'),
    *('call.files.exists_one(f, f == "a")', '(call.ok ? "a" : call.tool) == "a"'),
)
XS = (0, 1, 1.0, True, False, None, "", "a", "aé", [], ["a"], [["a"]], {"y": "a"}, {"a": 1})


def condition(chance, depth):
    if not depth or chance.random() < 0.25:
        return chance.choice(ATOMS)
    one, other = condition(chance, depth - 1), condition(chance, depth - 1)
    return chance.choice((f"({one} && {other})", f"({one} || {other})", f"!({one})"))


def test_a_sieve_passes_all_that_is_true_and_an_exact_guard_nothing_else():
    chance = Random(0)
    wide = " && ".join(['(call.tool == "a" || call.ok)', *['(call.ok || "a" in call.files)'] * 5])
    texts = [*ATOMS, wide, *(condition(chance, 3) for _ in range(100))]
    conditions = [Expression(text, SCOPE, True) for text in texts]
    sieve = Sieve(
        [each.guard for each in conditions],
        [each.name for each in SCOPE.variables],
        ["call.args"],
        lambda path: lambda event: beneath(event[path[0]], path[1:]),
    )
    true = stopped = 0
    for _ in range(150):
        event = {
            "call.tool": chance.choice(("a", "B", "b.c", "bxc", "")),
            "call.ok": chance.random() < 0.5,
            "call.files": chance.sample(("a", "ba", "b"), chance.randrange(3)),
            "call.args": chance.choice((None, {}, "x", ["x"], *({"x": x} for x in XS))),
        }
        passed = sieve.passed(sieve.ways(event["call.tool"], event), event)
        for place, each in enumerate(conditions):
            holds = each.holds(event.get)
            assert place in passed if holds else not (each.is_exact and place in passed), (
                texts[place],
                event,
            )
            true, stopped = true + holds, stopped + (place not in passed)
    assert min(true, stopped) > 5_000


def test_a_result_is_parsed_from_within_an_mcp_envelope():
    block = '[{"type": "text", "text": "{\\"a\\": 1}"}]'
    wrapped = (block, f'{{"content": {block}}}', '{"content": [], "structuredContent": {"a": 1}}')
    assert [outputs.parsed(text) for text in wrapped] == [{"a": 1}] * 3
    assert outputs.parsed('{"content": "hello", "id": 2}') == {"content": "hello", "id": 2}
    assert outputs.parsed("[" * 100_000) == "[" * 100_000
