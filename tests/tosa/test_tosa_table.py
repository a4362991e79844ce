"""The table of operators and types: what it holds, how it is shown, and what `must_use` asks of it."""

import json
import re

import pytest

from orchestrator.axes.tosa import operators, targets
from scripts import generate_tosa_operators as generator
from tests.tosa.samples import ABS, BF16, F32, function

MODELS = {
    "a": function(ABS, "tosa.exp %x : (T) -> T"),
    "b": F32,
    "half": BF16.replace("abs", "log"),
}
# The globs, and words of the blocker if there is one.
MUST_USE = {
    "nothing": ([], None),
    "used": (["tosa.abs:f32", "log:bf16"], None),
    "excluded": (["tosa.abs", "!*:*16"], None),
    "dead": (["tosa.exp:f32"], "an operator: tosa.exp:f32"),
    "other-type": (["tosa.log:*16"], "an operator: tosa.log:f16"),
    "not-allowed": (["tosa.clz:*"], "a target that allows 'tosa.clz:*'"),
}


def test_the_table_agrees_with_the_validator(ask):
    validator = generator.quiet_validator(ask)
    probes = generator.possible(validator)
    assert {probe.file for probe in probes} == set(operators.allowed(targets.largest()))
    for name in ("1.0+INT", "1.0+FP+bf16+fft+variable", "1.1.draft+INT+FP+int64+mx_common+mx_int8"):
        target = targets.parse(name)
        answers = validator.validate({target: probes})
        accepted = {probe.file for (probe, _), answer in answers.items() if not answer.errors}
        assert accepted == set(operators.allowed(target)), name


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    for name, text in MODELS.items():
        project.write(f"{name}.mlir", text)
    text = "axes.tosa = ['1.0+FP', '1.0+FP+bf16']\n[defaults]\nover = 'tosa'\nmodels = '*.mlir'\n"
    text += "when.'tosa=1.0+FP'.rejects = 'half.mlir'\n"
    for name, (globs, _) in MUST_USE.items():
        text += f"[suite.{name}]\nmust_use = {globs}\n" + "only = 'tosa=*bf16'\n" * (name != "used")
    project.matrix(text)
    project.run()
    return project


def test_the_gate_blocks_on_what_no_live_code_uses(ran):
    output = ran.call("gate", expect=1)
    for name, (_, words) in MUST_USE.items():
        assert (f"blocks: {name}: uncovered" in output) == bool(words), output
        assert not words or words in output


def test_each_target_has_a_grid_of_its_own(ran):
    plain, with_bf16 = ran.call("coverage", "used", expect=0).split("used, at tosa ")[1:]
    assert plain.startswith("1.0+FP: 1 of ")
    assert re.search(r"tosa\.abs +- +2\*\n", plain)
    assert "bf16" not in plain
    assert re.search(r"tosa\.log +- +1\* +-\n", with_bf16)
    assert re.search(r"tosa\.exp +- +- +-\n", with_bf16)
    assert "tosa.clz" not in with_bf16


def test_json_and_the_page_name_the_models(ran):
    rows = {row["function"]: row for row in json.loads(ran.call("coverage", "--json", "used", expect=0))}
    assert rows["tosa.abs:f32"]["used_by"] == ["a.mlir", "b.mlir"]
    assert rows["tosa.log:bf16"]["allowed_at"] == ["1.0+FP+bf16"]
    page = (ran.root / "matrix-results/report.html").read_text()
    assert "a.mlir and b.mlir" in page
    assert f"of {len(rows)} pairs of operator and type" in page


@pytest.mark.parametrize(
    ("key", "meant"), [("must_use = 'tosa.abs:f33'", "tosa.abs:f32"), ("witness = 'bf17'", "bf16")]
)
def test_a_mistyped_name_gets_one_of_this_axis(host_project, key, meant):
    host_project.matrix(f"axes.tosa = '1.0+FP'\n[suite.s]\nover = 'tosa'\nmodels = 'm'\n{key}")
    assert f"did you mean {meant}?" in host_project.call("list", expect=2)


def test_no_instruction_is_suggested_to_a_suite_without_chips(host_project):
    axes = "axes = { tosa = '1.0+FP', tier = 'hsw' }"
    host_project.matrix(f"{axes}\n[suite.s]\nover = 'tosa'\nmodels = 'm'\nwitness = 'TDPBUSX'")
    output = host_project.call("list", expect=2)
    assert "matrix.toml:5" in output
    assert "did you mean" not in output


def test_an_operator_that_the_validator_accepts_anywhere_proves_no_older_target(docker_project):
    block = "block_size = #tosa.block_size<BLOCK_SIZE_1>"
    docker_project.write(
        "m.mlir", generator.model_text("reshape_block_scaled", "2x2xf32 [4] -> 4xf32", block)
    )
    docker_project.matrix(
        "axes.tosa = ['1.0+FP', '1.1.draft+FP']\nsuite.s = { over = 'tosa', models = 'm.mlir', witness = [] }"
    )
    docker_project.run(expect=1)
    assert docker_project.verdict("s-1.0+FP")[0] == "unproven"
    assert docker_project.verdict("s-1.1.draft+FP")[0] == "passed"
