"""Every way to write a TOSA target gives its one id."""

from hypothesis import given
from hypothesis import strategies as st

from orchestrator.axes.tosa.targets import PROFILES, VERSIONS, Target, parse, rules
from orchestrator.errors import UsageError

ANY_TARGETS = st.builds(
    Target,
    st.sampled_from(VERSIONS),
    st.frozensets(st.sampled_from(PROFILES)),
    st.frozensets(st.sampled_from(sorted(rules())), max_size=4),
    st.booleans(),
)
VERSION_WORDS = {
    "1.0": ["1.0", "1.0.0", "TOSA-1.0", "tosa_v1.0"],
    "1.1.draft": ["1.1", "1.1.draft", "1.1.dev0"],
}
SHORT_WORDS = {"controlflow": "cf", "variable": "var"}


@st.composite
def spellings(draw, target):
    choices = [VERSION_WORDS[target.version]]
    choices += [[name, f"PRO-{name}", f"pro_{name}"] for name in sorted(target.profiles)]
    choices += [[e, f"EXT-{e.replace('_', '-')}", SHORT_WORDS.get(e, e)] for e in sorted(target.extensions)]
    choices.append(["nolevel", "no-level", "level_none"] if target.no_level else ["", "8k", "level-8K"])
    cased = [draw(st.sampled_from([str.upper, str.lower]))(draw(st.sampled_from(words))) for words in choices]
    return draw(st.sampled_from(["+", " + ", ",", " "])).join(filter(None, draw(st.permutations(cased))))


@given(ANY_TARGETS.map(Target.completed), st.data())
def test_every_spelling_gives_the_target(target, data):
    assert parse(data.draw(spellings(target))) == target
    assert parse(str(target)) == target


@given(ANY_TARGETS)
def test_the_hint_for_an_illegal_target_is_legal_and_loses_nothing(target):
    try:
        mended = parse(str(target))
    except UsageError as error:
        mended = parse(error.hint.removeprefix("write "))
    assert mended.profiles >= target.profiles
    assert (mended.extensions, mended.no_level) == (target.extensions, target.no_level)
    assert all(mended.profiles & set(rules()[extension].profiles) for extension in mended.extensions)
