import copy
import importlib
import re
import sys

import pytest

from inner_speech import lazy_regex


def test_a_pattern_is_compiled_at_its_first_use_and_with_its_flags():
    broken, loud = lazy_regex.compile("("), lazy_regex.compile(b"ab+", re.IGNORECASE)

    assert loud.findall(b"ABB ab") == copy.copy(loud).findall(b"ABB ab") == [b"ABB", b"ab"]
    with pytest.raises(re.error):
        broken.search("")


def test_each_of_ours_compiles():
    importlib.import_module("inner_speech.formats")
    importlib.import_module("inner_speech.engine")
    ours = [module for name, module in sys.modules.items() if name.startswith("inner_speech.")]
    values = [value for module in ours for value in vars(module).values()]
    values += [inner for value in values if type(value) is type for inner in vars(value).values()]
    patterns = [value for value in values if type(value) is type(lazy_regex.compile(""))]

    assert len(patterns) > 40
    assert all(each.groups >= 0 for each in patterns)
