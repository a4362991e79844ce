import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.axes.tosa import targets
from orchestrator.errors import UsageError
from orchestrator.matrix import load_matrix


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("int16+int+1.0", "1.0+INT+int16"),
        ("TOSA-1.0+FP+INT+int4+int16+cf+var+8k", "1.0+INT+FP+controlflow+int16+int4+variable"),
        ("1.1.dev0+PRO-FP+EXT-MX-FP4E2M1+nolevel+EXT-BF16", "1.1.draft+FP+bf16+mx_fp4e2m1+nolevel"),
        ("TOSA-1.0.0+pro_int", "1.0+INT"),
    ],
)
def test_spellings(written, expected):
    assert str(targets.parse(written)) == expected


@given(st.sets(st.sampled_from(sorted(targets.rules()))), st.booleans(), st.randoms(use_true_random=False))
def test_any_order_and_case_give_one_id(extensions, no_level, random):
    target = targets.Target("1.0", frozenset(), frozenset(extensions), no_level).completed()
    words = [random.choice([str.upper, str.lower])(word) for word in str(target).split("+")]
    random.shuffle(words)
    assert targets.parse("+".join(words)) == target


@pytest.mark.parametrize(
    ("values", "keys", "words"),
    [
        ('"1.0+FP+int16"', "", r":2: .*int16 needs the INT profile\nhint: write 1.0\+INT\+FP\+int16"),
        ('"1.0+INT+int64"', "", r"needs version 1.1.draft\nhint: write 1.1.draft\+INT\+int64"),
        ('"1.0"', "", "names no profile"),
        ('"INT"', "", "one version"),
        ('"0.80+INT"', "", "unknown version"),
        ('"1.0+INT+int61"', "", "did you mean int"),
        ('"1.0+INT+u55"', "", "hardware subset"),
        ('"1.0+INT+cf",\n"TOSA-1.0+controlflow+int"', "", ":3: .*listed twice"),
        ('"1.0+INT"', "run = ':'", ":3: .*no models"),
        ('"1.0+INT"', "models = 'm'\nwitness = 'int16'", ":6: .*has no int16"),
        ('"1.0+INT"', "models = 'm'\ntoolchain = 'llvm'", ":6: .*unknown toolchain"),
        ('"1.0+INT+int16"', "models = 'm'\nwitness = 'int16 in main'", ":6: .*count whole models"),
        (
            '"1.0+INT"',
            "models = 'm'\nrejects = { m = 'bf61' }",
            ":6: .*target can lack\nhint: did you mean bf16",
        ),
        ('"1.0+INT"', "models = 'm'\nrejects = { m = 'int' }", ":6: .*has INT, so it cannot refuse m"),
        ('"1.0+INT"', "models = 'm'\nrejects = { m.mlir = 'FP' }", ":6: .*\nhint: put the glob in quotes"),
        ('"1.0+INT"', "models = 'm'\nrejects = { '!m' = 'FP' }", ":6: .*cannot hold the exclusion"),
        ('"1.0+INT"', "models = 'm'\nvectors = '../v'", ":6: .*outside the workspace"),
        ('"1.0+INT"', "models = 'm'\nvectors = 'v/*.npy'", ":6: .*not the name of one folder"),
        ('"1.0+INT"', "models = 'm'\nexecute = false\nvectors = 'v'", ":6: .*has vectors"),
        ('"1.0+INT"', "models = 'm'\ntolerance.atol = 1", ":6: .*no outputs to compare"),
        ('"1.0+INT"', "models = 'm'\ntolerance.atoll = 1", ":6: .*\nhint: did you mean atol"),
        ('"1.0+INT"', "models = 'm'\ntolerance.rtol = inf", ":6: .*finite number"),
        ('"1.0+INT"', "models = 'm'\ntolerance = 0.1", ":6: .*a table of rtol and atol"),
        ('"1.0+INT"', "models = 'm'\nrun_writes = 'models'", ":6: .*has no `run` command"),
        ('"1.0+INT"', "models = 'm'\nrun_writes = 'outputs'\nrun = ':'", ":6: .*has no `vectors` folder"),
        ('"1.0+INT"', "models = 'm'\nrun_writes = 'model'", ":6: .*\nhint: did you mean models"),
    ],
)
def test_faults_are_refused_at_load(tmp_path, values, keys, words):
    with pytest.raises(UsageError, match=words):
        load_matrix(tmp_path / "matrix.toml", f"[axes]\ntosa = [{values}]\n[suite.s]\nover = 'tosa'\n{keys}")


def test_selectors_take_any_spelling(tmp_path):
    text = "axes.tosa = ['int16+INT+1.0', '1.0+FP']\nsuite.s = { over = 'tosa', models = 'm' }"
    matrix = load_matrix(tmp_path / "matrix.toml", text)
    for selector in ("tosa(TOSA-1.0+INT+int16+8k)", "s(1.0+int+EXT-INT16)", "tosa=*int16"):
        assert [cell.id for cell in matrix.select([selector])] == ["s(1.0+INT+int16)"]
