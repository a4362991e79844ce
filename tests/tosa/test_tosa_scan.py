"""What `scan`, `init` and `learn` say of TOSA models."""

import json
import tomllib

import pytest

from orchestrator.axes.tosa import hints, toolchains
from orchestrator.axes.tosa.models import Model
from tests.tosa.samples import ABS, BF16, CRASHING, DYNAMIC, F32, REAL, function, passing


def test_scan_gives_the_least_targets(examples):
    files = [f"examples/tosa/{name}.mlir" for name in ("control-flow", "int16", "block-scaled/fp6e3m2")]
    output = examples.call("scan", "--json", *files, expect=0)
    found = json.loads(output[output.index("{") :])
    assert [[model["target"], *model["alternatives"]] for model in found["models"]] == [
        ["1.0+INT+controlflow", "1.0+FP+controlflow"],
        ["1.0+INT+int16"],
        ["1.1.draft+FP+mx_common+mx_fp6e3m2"],
    ]
    assert found["target"] == "1.1.draft+INT+FP+controlflow+int16+mx_common+mx_fp6e3m2"
    assert found["models"][1]["needs"] == {"int16": {"op": "tosa.matmul", "place": f"{files[1]}:4"}}


def test_scan_goes_on_past_the_models_that_have_no_target(docker_project):
    texts = {
        "empty": function(),
        "f64": function(ABS, element="f64"),
        "batch": DYNAMIC,
        "chunks": f"{F32}// -----\n{BF16}",
        "returned": passing("4xf8E5M2"),
    }
    files = [docker_project.write(f"{name}.mlir", text).name for name, text in texts.items()]
    output = docker_project.call("scan", *files, expect=2)
    for words in (
        "error: empty.mlir: the model has no TOSA op",
        "error: no target accepts the model: f64.mlir:2",
        "batch.mlir: 1.0+FP+nolevel",
        "  with pin_batch = true: 1.0+FP\n",
        "  hint: pin the dynamic dimension",
        "chunks.mlir#2 (@main, line 6): 1.0+FP+bf16\n  tosa.abs at chunks.mlir:7 needs bf16\n",
        "  the signature of @main at returned.mlir:1 needs fp8e5m2\n",
    ):
        assert words in output


def test_scan_reports_a_crash_as_a_fault_of_the_tool(docker_project):
    assert "crashed" in docker_project.call("scan", docker_project.write("m.mlir", CRASHING), expect=3)


ARITH = "Dialect `arith' not found for custom op 'arith.constant'"


@pytest.mark.parametrize(
    ("text", "message", "words"),
    [
        ("%0 = arith.constant", ARITH, "mlir-22"),
        ("%0 = arith.constant\n%1 = stablehlo.abs", ARITH, "stablehlo dialect; convert it"),
        ("%0 = arith.constant : !tosa.block_scaled<>", ARITH, "convert all of the model"),
        ("%0 = tosa.bogus", "custom op 'tosa.bogus' is unknown", "correct the model"),
        ("%0 = tosa.argmax %x axis(0)", "expected ':'", "2026.11.0"),
        ('%0 = "tosa.const"() {value = dense<1>}', "requires attribute 'values'", "before TOSA 1.0"),
        ("....TOSA", "the validator stopped", "release of tosa-tools"),
    ],
)
def test_only_a_toolchain_that_may_read_a_model_is_suggested(text, message, words):
    hint = hints.for_unreadable(toolchains.DEFAULT, Model("m.tosa", text.encode()), message)
    assert words in hint
    assert ("mlir-22" in hint) == (words == "mlir-22")


def test_init_run_and_learn_on_binary_models(docker_project, ask):
    commands = f"""{REAL} "$given/m" -emit-bytecode -o "$made/a.mlirbc"
        {REAL} "$given/m" -tosa-serialize=tosa-flatbuffer-filename="$made/b.tosa"
        {REAL} "$given/other" -emit-bytecode -o "$made/other.mlirbc" """
    ask(commands, {"m": BF16.encode(), "other": function().encode()}, fetch=docker_project.root)
    assert "found 2 TOSA models" in docker_project.call("init", expect=0)
    matrix = docker_project.root / "matrix.toml"
    matrix.write_text(matrix.read_text().replace('"1.0+INT+FP"', '"1.0+FP+bf16"'))
    assert "2 accepted, 0 refused, 2 executed" in docker_project.run()
    docker_project.call("learn", expect=0)
    (rule,) = tomllib.loads(matrix.read_text())["suite"]["models"]["when"].values()
    assert rule == {"witness": ["PRO_FP", "bf16"]}
