"""An extension counts as exercised only where a result depends on an op that needs it."""

import pytest

from orchestrator.axes.tosa import toolchains
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.needs import Needs
from orchestrator.axes.tosa.targets import parse
from orchestrator.axes.tosa.validator import Validator
from tests.tosa.samples import ABS, F32, HALF, REAL, function, passing

TARGET = parse("1.0+FP+bf16+controlflow+variable")
NARROW, WIDEN = "tosa.cast %x : (T) -> tensor<4xbf16>", "tosa.cast %1 : (tensor<4xbf16>) -> T"
PRIVATE = HALF.replace("func.func", "func.func private")
CALL = "func.call @half(%1) : (tensor<4xbf16>) -> tensor<4xbf16>"
NUMBERS = [float(n) for n in range(32)]
LARGE = f'"tosa.const"() {{values = dense<{NUMBERS}> : tensor<32xf32>}} : () -> tensor<32xf32>'
VARIABLE = "tosa.variable @v = dense<1.0> : tensor<4xf32>\n"


def branch(yielded, returned="%r"):
    arm = f"""^arm(%x: tensor<4xf32>):
        %1 = {NARROW}
        %2 = {WIDEN}
        tosa.yield {yielded} : T"""
    return f"""func.func @main(%c: tensor<i1>, %a: T) -> T {{
        %r = "tosa.cond_if"(%c, %a) ({{\n{arm}\n}}, {{\n{arm}\n}}) : (tensor<i1>, T) -> T
        %s = tosa.abs %a : (T) -> T
        return {returned} : T
    }}""".replace("T", "tensor<4xf32>")


MODELS = {
    "dead-chain": (function(ABS, NARROW, WIDEN), []),
    "live-beside-dead": (function(ABS, NARROW, WIDEN, result="%2"), ["bf16"]),
    "elided-constant": (
        f"func.func @big() -> tensor<32xf32> {{\n%0 = {LARGE}\nreturn %0 : tensor<32xf32>\n}}\n"
        + function(ABS, NARROW, WIDEN, result="%2"),
        ["bf16"],
    ),
    "only-returned": (passing("4xbf16"), []),
    "public-function": (F32 + HALF, ["bf16"]),
    "uncalled-function": (F32 + PRIVATE, []),
    "dead-call": (function(ABS, NARROW, CALL) + PRIVATE, []),
    "live-call": (function(ABS, NARROW, CALL, WIDEN.replace("%1", "%2"), result="%3") + PRIVATE, ["bf16"]),
    "live-in-a-branch": (branch("%2"), ["bf16", "controlflow"]),
    "dead-in-a-branch": (branch("%x"), ["controlflow"]),
    "dead-branch": (branch("%2", "%s"), []),
    "unused-variable": (VARIABLE + F32, []),
    "read-variable": (VARIABLE + function(ABS, "tosa.variable_read @v : T", result="%1"), ["variable"]),
}


@pytest.fixture(scope="module")
def needed(ask):
    toolchain = toolchains.Toolchain("./own", REAL)
    validator, needs = Validator(toolchain, ask), Needs(toolchain, TARGET)
    models = [Model(name, text.encode()) for name, (text, _) in MODELS.items()]
    answers = validator.validate({TARGET: models}, needs.questions(models))
    needs.learn(answers)
    assert not [error for model in models for error in answers[model, TARGET].errors]
    return {model.file: needs.count({model: answers[model, TARGET]}, validator) for model in models}


@pytest.mark.parametrize("name", MODELS)
def test_only_live_code_needs_an_extension(needed, name):
    assert [each for each in sorted(TARGET.extensions) if needed[name][each]] == MODELS[name][1]


def test_a_witness_that_only_dead_code_meets_is_unproven(docker_project):
    docker_project.write("m.mlir", MODELS["dead-chain"][0])
    docker_project.matrix(
        "axes.tosa = '1.0+FP+bf16'\nsuite.s = { over = 'tosa', models = '*.mlir', witness = 'bf16' }"
    )
    docker_project.run(expect=1)
    assert docker_project.verdict("s-1.0+FP+bf16") == (
        "unproven",
        "the witness bf16 does not hold: 0 models need that extension to compute a result\n"
        "hint: add a model that needs bf16; `proofmatrix scan` shows what each model needs",
    )
