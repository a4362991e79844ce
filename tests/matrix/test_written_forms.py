"""Files as people and their editors write them give what a clean file gives, or name the cause."""

import pytest

from orchestrator.axes import BUILT_IN
from orchestrator.axes.tosa.models import models_in
from orchestrator.errors import UsageError
from orchestrator.matrix.source import MOST_BYTES

CLEAN = '''# café
[axes]
wave = [32]
[suite.s]
over = ["wave"]
run = """
one
two
"""
witness = ["subgroup_ops"]
'''
MODELS = "// modèle\nfirst\n// -----\nsecond\n"
SAVED = [("utf-8-sig", "\n"), ("utf-8", "\r\n"), ("utf-8", "\r")]


def meaning(matrix):
    return [(cell.id, cell.settings.stated) for cell in matrix.cells]


@pytest.mark.parametrize(("encoding", "newline"), SAVED)
def test_a_matrix_however_it_was_saved(load, encoding, newline):
    assert meaning(load(CLEAN.replace("\n", newline).encode(encoding))) == meaning(load(CLEAN))


@pytest.mark.parametrize(
    ("clean", "written"),
    [
        ("[32]", '["32"]'),
        ("[32]", "32"),
        ("[32]", '[" Wave32 "]'),
        ('["wave"]', '"wave"'),
        ('["subgroup_ops"]', '"SUBGROUP_OPS>=1"'),
    ],
)
def test_other_spellings_of_a_value(load, clean, written):
    assert meaning(load(CLEAN.replace(clean, written))) == meaning(load(CLEAN))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"```toml\n{CLEAN}```", r":1: not valid TOML.*\nhint: remove the Markdown fence"),
        (CLEAN.replace('"wave"', "\u201cwave\u201d"), r":5: .*\nhint: .*LEFT DOUBLE QUOTATION MARK"),
        (CLEAN + 'min_cases = "12"', r":11: .*\nhint: .*without quotes"),
        (CLEAN + "cpus = 1" + "0" * 400, r":11: .*a number of cores"),
        (b"#" * (MOST_BYTES + 1), "larger than 8 MiB"),
    ],
    ids=["fence", "curly quotes", "quoted number", "huge number", "huge file"],
)
def test_refusals_name_the_cause(load, content, words):
    with pytest.raises(UsageError, match=words):
        load(content)


def test_a_value_may_hold_what_looks_like_another_term(load):
    matrix = load(
        "axes = {link = ['-Wl', '-Wl,-z=now'], n = [1, 2]}\nsuite.s = {over = ['link', 'n'], run = ':'}"
    )
    assert [cell.id for cell in matrix.select(["link=-Wl,-z=now,n=2"])] == ["s(-Wl,-z=now, 2)"]
    assert [cell.id for cell in matrix.select(["link=-Wl,n=2"])] == ["s(-Wl, 2)"]


@pytest.mark.parametrize(("encoding", "newline"), [*SAVED, ("utf-16", "\r\n")])
def test_models_however_they_were_saved(tmp_path, encoding, newline):
    path = tmp_path / "M.MLIR"
    path.write_text(MODELS, encoding, newline=newline)
    assert BUILT_IN["tosa"].can_scan(path)
    assert [(model.label, model.first_line, model.content) for model in models_in(path, "m")] == [
        ("m#1", 1, "// modèle\nfirst\n".encode()),
        ("m#2", 3, b"\nsecond\n"),
    ]
