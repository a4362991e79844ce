import pytest

from orchestrator.support.text import listed


@pytest.mark.parametrize(
    ("words", "expected"),
    [("", ""), ("a", "a"), ("ab", "a and b"), ("abc", "a, b and c"), ("abcd", "a, b and 2 more")],
)
def test_a_list_reads_as_a_sentence_and_a_long_one_is_cut(words, expected):
    assert listed(list(words), most=2) == expected


def test_a_list_may_give_alternatives():
    assert listed(list("abcd"), "or") == "a, b, c or d"
