"""The source stays easy to find one's way in."""

import ast
import re
from collections import Counter, defaultdict
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import pytest

import inner_speech

SOURCE = Path(inner_speech.__file__).parent
MOST_FILES = 20


def test_no_package_is_a_heap():
    files = Counter(
        path.parent.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*")
        if path.is_file() and (path.parent / "__init__.py").exists()
    )
    assert files["engine"]
    assert {package: count for package, count in files.items() if count > MOST_FILES} == {}


def test_a_public_class_name_means_one_thing():
    homes = defaultdict(list)
    for path in sorted(SOURCE.rglob("*.py")):
        for name in re.findall(r"^class ([A-Z]\w*)", path.read_text("utf-8"), re.MULTILINE):
            homes[name].append(path.relative_to(SOURCE).as_posix())
    # Each framework's adapter has this name, and a program imports only one.
    assert {Path(home).parent.name for home in homes.pop("InnerSpeech")} == {"adapters"}
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


@cache
def private_to_aiokafka():
    folder = Path(find_spec("aiokafka").origin).parent
    text = "".join(path.read_text("utf-8") for path in folder.rglob("*.py"))
    return set(re.findall(r"(?:self\.|def |class )(_[A-Za-z]\w*)", text))


def private_uses(text):
    """By name, since aiokafka has no types to go by. What `self` has is the class's own."""
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Attribute(value=ast.Name(id="self")):
                pass
            case ast.Attribute(attr=name) | ast.alias(name=name):
                yield from {name} & private_to_aiokafka()
            case ast.Call(ast.Name("getattr" | "setattr"), [_, ast.Constant(name), *_]):
                yield from {name} & private_to_aiokafka()


def test_one_module_uses_private_members_of_aiokafka():
    texts = {p.relative_to(SOURCE).as_posix(): p.read_text("utf-8") for p in SOURCE.rglob("*.py")}
    # Elsewhere the same names are other libraries' or our own.
    near_kafka = re.compile(r"\baiokafka\b|inner_speech\.(bus|worker)\b")
    uses = {name: {*private_uses(text)} for name, text in texts.items() if near_kafka.search(text)}

    assert uses.pop("bus/internals.py")
    assert {name: found for name, found in uses.items() if found} == {}


@pytest.mark.parametrize(
    "text",
    [
        "self._consumer._coordinator.check_errors()",
        "client._wait_on_metadata(topic)",
        "getattr(admin, '_client')",
        "from aiokafka.record.default_records import _DefaultRecordBatchPy",
    ],
)
def test_a_private_member_is_seen_however_it_is_reached(text):
    assert list(private_uses(text))
