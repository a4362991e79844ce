"""The histogram's names, against an independent decoder. A wrong name would make `NAME == 0` pass."""

import csv

import pytest

from tests.emulator.forms import expected_mnemonic, expected_sets, instruction_forms, is_vector


@pytest.fixture(scope="module")
def named(shell):
    """Each vector instruction form, with the mnemonic and the set that the emulator gives it."""
    forms = [(code, instruction) for code, instruction in instruction_forms() if is_vector(instruction)]
    codes = "".join(f"{code.hex()}\n" for code, _ in forms)
    lines = shell("launch -name_instructions <codes", files={"codes": codes}).stdout.decode().splitlines()
    assert len(forms) > 8000
    return [(instruction, *line.split()) for (_, instruction), line in zip(forms, lines, strict=True)]


def test_mnemonics_agree_with_iced(named):
    assert {(str(form), name) for form, name, _ in named if name != expected_mnemonic(form)} == set()


def test_sets_agree_with_iced(named):
    assert {(str(form), name) for form, _, name in named if name not in expected_sets(form)} == set()


def read_table(path):
    with path.open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


def test_names_are_spelt_as_in_xeds_tables(named, shared_data):
    known = {name for row in read_table(shared_data / "chips.tsv") for name in row["isa_sets"].split()}
    assert {isa_set for _, _, isa_set in named} <= known

    ours = {"hsw", "skx", "spr", "arl", "srf"}
    witnesses = read_table(shared_data / "witnesses.tsv")
    wanted = {(row["mnemonic"], row["isa_set"]) for row in witnesses if ours & set(row["legal_on"].split())}
    assert wanted <= {(mnemonic, isa_set) for _, mnemonic, isa_set in named}
