from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.support.globs import literal_prefix, matcher, may_take_below


@pytest.mark.parametrize(
    ("globs", "taken", "left"),
    [
        (["*.c"], ["a.c", ".hidden.c", "new\nline.c"], ["src/a.c", "a.cc", "a.c\n"]),
        (["a?c"], ["abc", "a.c"], ["a/c", "ac"]),
        (["**/*.c"], ["a.c", "x/.y/a.c"], ["a.h"]),
        (["src/**/t.c"], ["src/t.c", "src/a/b/t.c"], ["srct.c", "src/at.c"]),
        (["src/**"], ["src/a", "src/a/b"], ["src", "src2/a"]),
        (["**.c"], ["a.c", "x/a.c"], ["a.h"]),
        (["./src/"], ["src/a/b"], ["src2/a", "x/src/a"]),
        (["."], ["a", "a/b"], []),
        (["[a-c]x", "y[!a]z", "w[^a]"], ["bx", "ybz", "wb"], ["dx", "yaz", "y/z", "wa"]),
        (["[]]", "[[]1]", "a[", "[z-a]"], ["]", "[1]", "a["], ["z", "1"]),
        (["a+(b).c"], ["a+(b).c"], ["aab.c"]),
        (["src", "!src/gen", "src/gen/keep.c"], ["src/a", "src/gen/keep.c"], ["src/gen/a"]),
        (["!a"], [], ["a", "b"]),
        (["", "/etc", "../x"], [], ["etc", "x", "a"]),
    ],
)
def test_what_globs_take(globs, taken, left):
    assert list(filter(matcher(globs), taken + left)) == taken


@pytest.mark.parametrize(
    ("glob", "prefix"),
    [("a/b/*.c", "a/b"), ("./a/b/", "a/b"), ("*.c", ""), ("a/b[12]/c", "a"), ("**/a", ""), ("!a/?", "a")],
)
def test_literal_prefix(glob, prefix):
    assert literal_prefix(glob) == prefix


def test_folders_that_no_glob_can_reach_are_pruned():
    globs = ["src/*/a.c", "lib", "!lib/gen/**"]
    folders = ["src", "src/x", "src/x/y", "docs", "lib/x", "lib/gen"]
    assert [folder for folder in folders if may_take_below(globs, folder)] == ["src", "src/x", "lib/x"]


_GLOBS = st.builds(
    lambda sign, parts: sign + "/".join(parts),
    st.sampled_from(["", "", "!"]),
    st.lists(st.sampled_from(["a", "b", "*", "**", "?", "a**"]), min_size=1, max_size=3),
)


@given(st.lists(_GLOBS, min_size=1, max_size=3), st.lists(st.sampled_from("ab"), min_size=2, max_size=4))
def test_pruning_never_loses_a_file(globs, parts):
    if matcher(globs)("/".join(parts)):
        assert all(may_take_below(globs, "/".join(parts[:end])) for end in range(1, len(parts)))


@given(st.text("[]!-\\ab*?&|~", min_size=1, max_size=8), st.text("[]!-\\ab&", min_size=1, max_size=2))
def test_within_one_name_globs_agree_with_fnmatch(glob, name):
    assert matcher([f"./{glob}"])(name) == fnmatchcase(name, glob)
