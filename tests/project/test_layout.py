"""The source stays easy to find one's way in."""

import re
from collections import Counter, defaultdict
from pathlib import Path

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
