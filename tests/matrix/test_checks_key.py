"""The entries of `checks`, and which checks they leave on."""

import pytest

from orchestrator.axes.excuses import is_excused
from orchestrator.axes.tier.checks import CHECKS
from orchestrator.errors import UsageError
from orchestrator.matrix.checks import parse
from orchestrator.model import checks_on

SUITE = 'axes.tier = ["hsw"]\n[suite.s]\nover = "tier"\nrun = "t"\n'


@pytest.mark.parametrize(
    ("entries", "on"),
    [
        ([], "registers state"),
        ("Bounds", "registers state bounds"),
        (["!state", "*"], "registers bounds upper-halves"),
        (["!registers in f", "!bounds in f"], "registers state"),
    ],
)
def test_entries_add_to_the_defaults(entries, on):
    assert checks_on(CHECKS, parse(entries)) == tuple(on.split())


def test_an_excuse_holds_for_its_check_and_its_functions():
    entries = parse(["!registers in Gemm<8, *>::run", "bounds"])
    assert is_excused("registers", ["_ZN4Gemm", "Gemm<8, float>::run"], entries)
    assert not is_excused("registers", ["Gemm<4, float>::run"], entries)
    assert not is_excused("state", ["Gemm<8, float>::run"], entries)


@pytest.mark.parametrize(
    ("entry", "hint"),
    [
        ("bound", "did you mean bounds?"),
        ("upper_halves", "did you mean upper-halves?"),
        ("bounds in f", '"!bounds in f"'),
        ("!*", "registers, state"),
        ("bounds, state", "a string of its own"),
        ("!bounds in", "a string of its own"),
    ],
)
def test_a_bad_entry_gets_its_line_and_a_fix(load, entry, hint):
    with pytest.raises(UsageError, match=r"matrix\.toml:7: suite\.s\.checks") as caught:
        load(f'{SUITE}checks = [\n"state",\n"{entry}",\n]')
    assert hint in caught.value.hint


def test_only_the_defaults_may_name_a_check_of_another_axis(load):
    plain = '[suite.plain]\nrun = "t"\n'
    on_chip, without = load(f'defaults.checks = ["bounds"]\n{SUITE}{plain}').cells
    assert on_chip.settings.stated["checks"] == ["bounds"]
    assert "checks" not in without.settings.stated
    with pytest.raises(UsageError, match="bounds needs the tier axis"):
        load(f'{SUITE}{plain}checks = ["bounds"]')
