"""Models on the real reference model, and the user's outputs beside its own."""

import re
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

from orchestrator.matrix import load_matrix
from orchestrator.model import Outcome
from orchestrator.running.planning import plan_cell
from tests.support import REPOSITORY
from tests.tosa.samples import ABS, CUSTOM, F32, HALF, MLIR, function, npy, passing

TARGET = "1.0+INT+FP+bf16+controlflow+fp8e4m3+fp8e5m2+int16+variable"
I32 = "tensor<4xi32>"
INT_ABS = function(ABS, element="i32")


def model(arguments, body, results):
    """A function whose body returns by itself. In all its parts, T is a tensor of four i32."""
    return re.sub(r"\bT\b", I32, f"func.func @main({arguments}) -> ({results}) {{\n{body}\n}}\n")


def constant(name, value, tensor):
    return f'{name} = "tosa.const"() {{values = dense<{value}> : {tensor}}} : () -> {tensor}\n'


def rescale(shift, source="i32", unsigned="false"):
    body = constant("%m", 1 << 30, "tensor<1xi32>") + constant("%s", shift, "tensor<1xi8>")
    body += constant("%i", 0, f"tensor<1x{source}>") + constant("%o", 0, "tensor<1xi8>")
    body += f"""%r = tosa.rescale %a, %m, %s, %i, %o {{rounding_mode = SINGLE_ROUND, per_channel = false,
        scale32 = true, input_unsigned = false, output_unsigned = {unsigned}}}
        : (tensor<4x{source}>, tensor<1xi32>, tensor<1xi8>, tensor<1x{source}>, tensor<1xi8>) -> tensor<4xi8>
        return %r : tensor<4xi8>"""
    return model(f"%a: tensor<4x{source}>", body, "tensor<4xi8>")


def cast(source, result):
    return model(
        f"%a: tensor<4x{source}>",
        f"%r = tosa.cast %a : (tensor<4x{source}>) -> tensor<4x{result}>\nreturn %r : tensor<4x{result}>",
        f"tensor<4x{result}>",
    )


DIVIDE = "%r = tosa.intdiv %a, %b : (T, T) -> T\nreturn %r : T"
SCATTER = model(
    "%v: tensor<1x9x1xi8>, %i: tensor<1x9xi32>",
    "%r = tosa.scatter %v, %i, %v"
    " : (tensor<1x9x1xi8>, tensor<1x9xi32>, tensor<1x9x1xi8>) -> tensor<1x9x1xi8>\n"
    "return %r : tensor<1x9x1xi8>",
    "tensor<1x9x1xi8>",
)
SCALAR = "tensor<i32>"


def loop(iterations, step="tosa.add %n, %one"):
    """A model that counts from zero."""
    binary = f"({SCALAR}, {SCALAR})"
    body = constant("%zero", 0, SCALAR)
    body += f"""%r = tosa.while_loop (%n = %zero) : ({SCALAR}) -> {SCALAR} {{
        {constant("%end", iterations, SCALAR)}%c = tosa.greater %end, %n : {binary} -> tensor<i1>
        tosa.yield %c : tensor<i1>
    }} do {{
    ^body(%n: {SCALAR}):
        {constant("%one", 1, SCALAR)}%next = {step} : {binary} -> {SCALAR}
        tosa.yield %next : {SCALAR}
    }}
    return %r : {SCALAR}"""
    return model("", body, SCALAR)


VARIABLE = "tosa.variable @v = dense<5.0> : tensor<4xf32>\n" + function(
    "tosa.variable_read @v : T", "tosa.add %x, %0 : (T, T) -> T", result="%1"
)
REPEATS = model(
    "%a: T",
    "%r = tosa.abs %a : (T) -> T\n%s = tosa.bitwise_not %r : (T) -> T\nreturn %a, %r, %r, %s : T, T, T, T",
    "T, T, T, T",
)


def example(name):
    return (REPOSITORY / f"examples/tosa/{name}.mlir").read_text()


# The model, the status of its case, and words of its message.
EXECUTED = {
    "rescale": (rescale(31), "passed", "^$"),
    "shift-63": (rescale(63), "failed", r"tosa.rescale at \S+/shift-63.mlir:6 fails: .* is 63"),
    "second-chunk": (f"{F32}// -----\n{rescale(63)}", "failed", r"tosa.rescale at \S+.mlir:11 fails"),
    "by-zero": (model("%a: T", constant("%b", 0, "T") + DIVIDE, "T"), "failed", "tosa.intdiv at .*non-zero"),
    "by-an-input": (model("%a: T, %b: T", DIVIDE, "T").replace("<4x", "<4000x"), "passed", "small positive"),
    "indices": (SCATTER, "passed", "input 1 ascending"),
    "no-inputs": (model("", constant("%a", 6, "T") + constant("%b", 2, "T") + DIVIDE, "T"), "passed", "^$"),
    "branch": (example("control-flow"), "passed", "^$"),
    "long-loop": (loop(9_999), "passed", "^$"),
    "longer-loop": (loop(10_001), "notrun", "not executed: a loop did not end in 10,000 iterations"),
    "by-zero-in-a-loop": (loop(2, "tosa.intdiv %one, %n"), "failed", "tosa.intdiv fails: .*non-zero"),
    "by-zero-in-a-branch": (
        example("control-flow")
        .replace("tosa.add", "tosa.sub")
        .replace("tosa.sub %x, %y", "tosa.intdiv %x, %z")
        .replace("i32>):\n", f"i32>):\n{constant('%z', 0, SCALAR)}"),
        "failed",
        "tosa.intdiv fails",
    ),
    "int48": (example("int16"), "passed", "^$"),
    "variable": (VARIABLE, "passed", "^$"),
    "returned-argument": (passing("4xi1"), "passed", "^$"),
    "custom": (function(ABS, CUSTOM), "notrun", "not executed: .*tosa.custom"),
    "arith": (
        model("%a: T", f"%c = tosa.abs %a : (T) -> T\n%b = arith.constant dense<1> : T\n{DIVIDE}", "T"),
        "notrun",
        "not executed: the serializer .*\nhint: .*mlir-22",
    ),
    "two-functions": (F32 + HALF, "notrun", "not executed: .*one function, not 2"),
    "huge": (F32.replace("<4x", "<30000000x"), "notrun", "too much to generate"),
}

X = np.array([1, -2, 3, -4], np.int32)
F = np.array([1, -2, 0.5, 4], np.float32)
# The model, its inputs, the user's outputs, the status of its case, and words of its message.
COMPARED = {
    "right": (INT_ABS, [X], [abs(X)], "passed", "^$"),
    "off-by-one": (
        INT_ABS,
        [X],
        [np.array([1, 2, 4, 4], np.int32)],
        "failed",
        r"output-0.npy: 1 of 4 elements differs; the worst is at \[2\], where yours is 4 and .* is 3\n",
    ),
    "repeats": (REPEATS, [X], [X, abs(X), abs(X), ~abs(X)], "passed", "^$"),
    "last-of-four": (REPEATS, [X], [X, abs(X), abs(X), abs(X)], "failed", "output-3.npy: 4 of 4"),
    "unsigned": (rescale(29, "i8", "true"), [np.full(4, 99, "i1")], [np.full(4, -58, "i1")], "passed", "^$"),
    "bf16": (HALF, [F.astype(ml_dtypes.bfloat16)], [abs(F).astype(ml_dtypes.bfloat16)], "passed", "^$"),
    "fp8e4m3": (
        cast("f8E4M3FN", "f16"),
        [F.astype(ml_dtypes.float8_e4m3fn)],
        [F.astype("f2")],
        "passed",
        "^$",
    ),
    "fp8e5m2": (cast("f32", "f8E5M2"), [F], [F.astype(ml_dtypes.float8_e5m2)], "passed", "^$"),
    "seeded": (cast("i8", "i16"), [], [np.array([44, -81, -11, 64], "i2")], "passed", "^$"),
    "no-folder": (INT_ABS, [], [], "failed", "v/no-folder/output-0.npy is missing"),
    "no-output": (INT_ABS, [X], [], "failed", "v/no-output/output-0.npy is missing"),
    "one-input-of-two": (model("%a: T, %b: T", DIVIDE, "T"), [X], [X], "failed", "input-1.npy is missing"),
    "extra-output": (INT_ABS, [X], [abs(X), X], "failed", "output-1.npy should not exist"),
    "misshapen": (INT_ABS, [X], [abs(X)[None]], "failed", r"output-0.npy has the shape \(1, 4\)"),
    "mistyped": (INT_ABS, [X.astype("i8")], [X], "failed", "input-0.npy holds int64"),
    "pickled": (INT_ABS, [X], [X.astype(object)], "failed", "output-0.npy holds pickled objects"),
    "own-zero": (model("%a: T, %b: T", DIVIDE, "T"), [X, X * 0], [X], "failed", "your inputs: tosa.intdiv"),
}

# The target, the model, more keys, the cell's verdict and words of its record.
CELLS = {
    "not-executed": (
        "1.0+FP+nolevel",
        F32.replace("<4x", "<4x?x"),
        "execute = true",
        "unproven",
        "not executed: .*static shapes",
    ),
    "rank-7": (
        "1.0+FP+nolevel",
        F32.replace("<4x", "<1x1x1x1x1x1x1x"),
        "execute = true",
        "unproven",
        "not executed: the reference model could not run it: .*rank",
    ),
    "little-time": (
        TARGET,
        F32,
        "toolchain = './little-time/slow'\ntimeout = 2",
        "error",
        "a tool gave no answer in 2 s",
    ),
    "little-memory": (
        "1.0+FP+nolevel",
        F32.replace("<4x", "<16000000x"),
        "execute = true\nmemory = '100M'",
        "error",
        "`memory` allows 100 MiB",
    ),
    "tolerant": (TARGET, INT_ABS, "vectors = 'tolerant/v'\ntolerance.atol = 1", "passed", "1 matched"),
    "written-by-run": (
        TARGET,
        INT_ABS,
        "vectors = 'out [1]'\nrun = 'cp -r written-by-run/v \"out [1]\"'",
        "failed",
        r"out \[1\]/m/output-0.npy: 4 of 4",
    ),
    "llvm": (
        TARGET,
        model("%a: T", f"%b = arith.constant dense<0> : T\n{DIVIDE}", "T"),
        f"execute = true\n{MLIR}",
        "failed",
        "tosa.intdiv at llvm/m.mlir:3",
    ),
}


def write_vectors(project, folder, inputs, outputs):
    for role, arrays in (("input", inputs), ("output", outputs)):
        for number, array in enumerate(arrays):
            project.write(f"{folder}/{role}-{number}.npy", "").write_bytes(npy(array))


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    for name, (text, *_) in EXECUTED.items():
        project.write(f"executed/{name}.mlir", text)
    for name, (text, inputs, outputs, *_) in COMPARED.items():
        project.write(f"compared/{name}.mlir", text)
        write_vectors(project, f"compared/v/{name}", inputs, outputs)
    project.write("compared/chunks.mlir", f"{INT_ABS}// -----\n{INT_ABS.replace('main', 'other')}")
    write_vectors(project, "compared/v/chunks#1", [X], [abs(X)])
    write_vectors(project, "compared/v/chunks#@other", [X], [X])
    project.write("little-time/slow", "#!/bin/sh\nsleep 600", mode=0o755)
    suites = {"executed": (TARGET, "execute = true"), "compared": (TARGET, "vectors = 'compared/v'")}
    for name, (target, text, keys, *_) in CELLS.items():
        project.write(f"{name}/m.mlir", text)
        write_vectors(project, f"{name}/v/m", [X], [abs(X) + 1])
        suites[name] = target, keys
    project.matrix(
        f"axes.tosa = ['{TARGET}', '1.0+FP+nolevel']\n"
        "defaults = { over = 'tosa', models = '*/*.mlir', witness = [] }\n"
        + "".join(f"[suite.{n}]\ninputs = '{n}'\nonly = 'tosa={t}'\n{k}\n" for n, (t, k) in suites.items())
    )
    project.run(expect=1)
    return project


def cases_of(project, suite, name):
    (evidence,) = project.record(f"{suite}-{TARGET}")["evidence"]
    return [case for case in evidence["cases"] if case["name"].startswith(f"{suite}/{name}.mlir")]


@pytest.mark.parametrize(
    ("suite", "name", "status", "words"),
    [pytest.param("executed", name, *row[-2:], id=f"executed-{name}") for name, row in EXECUTED.items()]
    + [pytest.param("compared", name, *row[-2:], id=f"compared-{name}") for name, row in COMPARED.items()],
)
def test_each_model_gets_its_own_result(ran, suite, name, status, words):
    case = cases_of(ran, suite, name)[-1]
    assert case["status"] == status, case
    assert re.search(words, case.get("message", ""))


@pytest.mark.parametrize("name", CELLS)
def test_verdict(ran, name):
    target, _, _, verdict, words = CELLS[name]
    record = ran.record(f"{name}-{target}")
    assert record["verdict"] == verdict, record
    assert re.search(words, str(record))


def test_each_chunk_has_vectors_of_its_own(ran):
    assert [case["status"] for case in cases_of(ran, "compared", "chunks")] == ["passed", "failed"]


def test_a_wrong_output_fails_the_cell_and_ours_is_kept(ran):
    assert ran.verdict(f"compared-{TARGET}")[0] == "failed"
    kept = ran.results / f"cells/compared-{TARGET}/evidence/tosa"
    assert np.load(kept / "off-by-one/output-0.npy").tolist() == [1, 2, 3, 4]
    assert np.load(kept / "off-by-one/input-0.npy").tolist() == X.tolist()
    assert not (kept / "right").exists()


def test_cells_that_run_together_execute_a_model_once_for_each_level(ask, tmp_path):
    targets = ["1.0+INT", "1.0+INT+FP", "1.0+INT+int16", "1.0+INT+nolevel", "1.0+INT+FP+nolevel"]
    text = f"axes.tosa = {targets}\nsuite.s = {{ over = 'tosa', models = '*.mlir', execute = true }}"
    (tmp_path / "m.mlir").write_text(INT_ABS)
    outcome, levels = Outcome(status=0, log=tmp_path, files=tmp_path, evidence=tmp_path), []

    def counting(question, files, **options):
        levels.extend(set(re.findall(r"--tosa_level (\w+)", question)))
        return ask(question, files, **options)

    def inspect(cell):
        return plan_cell(cell, ask.runtime).inspections["tosa"](outcome, counting)

    with ThreadPoolExecutor(len(targets)) as pool:
        reports = list(pool.map(inspect, load_matrix(tmp_path / "matrix.toml", text).cells))
    assert [case.status for report in reports for case in report.executed.values()] == ["passed"] * 5
    assert sorted(levels) == ["EIGHTK", "NONE"]


def test_the_network_that_iree_compiled_gives_the_reference_models_answer(examples, bochs_image):
    examples.run("iree(skx, 1.0+INT)")
    chip, target = examples.record("iree-skx-1.0+INT")["evidence"]
    assert chip["witnesses"]["VPMADDWD"] >= 1000
    assert target["summary"].endswith("1 matched the reference model, 1 also ran on special inputs")
