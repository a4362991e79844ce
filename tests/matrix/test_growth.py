"""Loading does work in proportion to cells plus rules. benchmarks/scale.py has the times."""

import itertools
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import UsageError
from orchestrator.matrix import load_matrix
from orchestrator.matrix.selectors import SelectorIndex, Vocabulary

VOCABULARY = Vocabulary({"a": ("1", "10", "2"), "b": ("x", "y"), "c": ("z",)}, {"s": ("a", "b"), "t": ("c",)})
TERMS = ["a=1", "a=1*", "a=[12]", "b=x", "b=*", "c=z", "suite=s", "suite=t"]


@given(st.lists(st.lists(st.sampled_from(TERMS), min_size=1, max_size=3).map(",".join)))
def test_the_index_finds_what_trying_each_selector_finds(texts):
    selectors = list(map(VOCABULARY.parse, texts))
    index = SelectorIndex(selectors, "s", ("a", "b"))
    for a, b in itertools.product(VOCABULARY.axes["a"], VOCABULARY.axes["b"]):
        point = {"a": a, "b": b}
        assert index.matching(point) == tuple(
            n for n, each in enumerate(selectors) if each.matches("s", point)
        )


def calls_to_load(path, size):
    values = range(size)
    text = f"axes.a = {[f'v{n}.' for n in values]}\naxes.b = [1, 2, 3]\n"
    text += "[suite.s]\nover = ['a', 'b']\nrun = 'true'\n"
    text += f"exclude = {[f'a=v{n}.,b=1' for n in values]}\n"
    text += "".join(f"when.'a=v{n}.*'.timeout = {n + 1}\n" for n in values)
    text += f"[gate]\ncells = {[f'a=v{n}.' for n in values]}"
    re.purge()
    calls = itertools.count()
    sys.setprofile(lambda *event: next(calls))
    try:
        load_matrix(path, text)
    finally:
        sys.setprofile(None)
    return next(calls)


def test_ten_times_the_cells_and_rules_is_about_ten_times_the_work(tmp_path):
    assert calls_to_load(tmp_path / "m.toml", 200) < 12 * calls_to_load(tmp_path / "m.toml", 20)


@pytest.mark.parametrize("form", ["KEY = 1", "[KEY]", "[[KEY]]", "x = { y = 1, KEY = 1 }"])
@pytest.mark.parametrize("part", ["a", ' "a\\"" ', "'a'"])
def test_a_key_of_thousands_of_parts_is_refused_unparsed(tmp_path, form, part):
    with pytest.raises(UsageError, match=r"m\.toml:2: a key has more than 32 dotted parts"):
        load_matrix(tmp_path / "m.toml", "# a comment\n" + form.replace("KEY", ".".join([part] * 5000)))
