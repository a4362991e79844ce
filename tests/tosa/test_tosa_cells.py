"""TOSA cells, with the real toolchains in containers."""

import csv
import itertools
import json
import re
import shutil

import numpy as np
import pytest

from orchestrator.axes.tosa import toolchains
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.needs import Needs
from orchestrator.axes.tosa.targets import PROFILES, VERSIONS, Target, parse, rules
from orchestrator.axes.tosa.validator import Validator
from orchestrator.errors import BrokenError
from tests.support import report
from tests.tosa.samples import (
    ABS,
    BF16,
    CRASHING,
    CUSTOM,
    DYNAMIC,
    EXTERNAL,
    F32,
    HALF,
    IDENTITY,
    MLIR,
    REAL,
    REJECT,
    SCALE,
    SHAPE,
    SHIFT,
    declaring,
    function,
    npy,
    passing,
)


def tampered(edit):
    """A toolchain that is the real tool, with its command line edited."""
    loop = f"""for word; do shift; set -- "$@" "$(echo "$word" | sed '{edit}')"; done"""
    return f'#!/bin/sh\n{loop}\nexec {REAL} "$@"'


LAX = tampered("s/=strict-op-spec-alignment//")
LATE = tampered(
    "s/^-tosa-validate.*/-cse/; s/^-tosa-attach.*level.*/-tosa-validate=strict-op-spec-alignment/"
)
LATE += " '-tosa-attach-target=specification_version=1.0 level=8k profiles=pro_fp extensions=fft'"
# The model, or with `#!` the toolchain; more keys; then the verdict and words of the record.
ROWS = {
    "fits": (F32, "", "passed", "1 accepted"),
    "chunks": (
        f"// head\n// -----\n{F32}// -----\n{BF16}",
        "",
        "failed",
        r"m.mlir:9: 'tosa.abs' op .*\[bf16\]",
    ),
    "empty": ("", "", "unproven", "no TOSA op"),
    "no-op": (function(), "", "unproven", "no TOSA op"),
    "one-idle-chunk": (
        f"{F32}// -----\n{function()}",
        "",
        "unproven",
        r"#2 \(@main, line 6\): the model has no TOSA op",
    ),
    "custom": (function(CUSTOM), "", "unproven", "only with tosa.custom"),
    "leftover": (function(ABS, "math.exp %x : T"), MLIR, "unproven", "ignores math.exp"),
    "cast": (function(ABS, "builtin.unrealized_conversion_cast %x : T to i8"), "", "unproven", "ignores"),
    "apply-scale": (function(SHIFT, SCALE, element="i32"), "", "unproven", "ignores tosa.apply_scale"),
    "external": (EXTERNAL + function(ABS, "func.call @e(%x) : (T) -> T"), "", "unproven", "no body"),
    "only-a-shape": (function(SHAPE), "", "unproven", "no TOSA op"),
    "other-dialect": (function(ABS, "math.exp %x : T"), "", "failed", "mlir-22.* has the other dialects"),
    "own-target": (declaring("bf16", BF16), "", "failed", r"\[bf16\]"),
    "nested-target": (f"module {{\n{declaring('bf16', F32)}}}", "", "unproven", "nested module"),
    "expected-error": (f"// expected-error@+2 {{{{illegal}}}}\n{BF16}", "", "failed", r"\[bf16\]"),
    "stray-expectation": (f"// expected-error@below {{{{x}}}}\n{F32}", "", "passed", "1 accepted"),
    "idle-extension": (F32, 'witness = "fft"', "unproven", "the witness fft does not hold: 0 models"),
    "rejected": (BF16, REJECT, "passed", "1 refused"),
    "not-rejected": (F32, REJECT, "failed", "accepts it"),
    "rejected-for-syntax": (function("tosa.bogus %x"), REJECT, "failed", "cannot read the model"),
    "rejected-and-empty": ("", REJECT, "unproven", "no TOSA op"),
    "no-model": (F32, 'when."tosa=*".models = ["*/*.mlir", "*.tosa"]', "failed", "matches no file"),
    "no-reject": (F32, 'rejects = "x*"', "failed", "matches no model"),
    "own-cases-skipped": (
        F32,
        f"run_writes = []\njunit = 'r.xml'\nrun = '''echo '{report('a:skipped')}' >r.xml'''",
        "unproven",
        "none of the cases in the suite's own report passed",
    ),
    "windows": ("\ufeff" + f"{F32}// -----\n{F32}".replace("\n", "\r\n"), "", "passed", "2 accepted"),
    "absent-tool": (F32, 'toolchain = "./absent"', "failed", "not a TOSA validator"),
    "exits-0": ("#!/bin/sh\nexit 0", "", "unproven", "not a TOSA validator"),
    "own-tool": (tampered(""), "", "passed", "1 accepted"),
    "lax": (LAX, "", "unproven", "did not refuse"),
    "not-validating": (tampered("s/^-tosa-validate.*/-cse/"), "", "unproven", "did not refuse"),
    "other-target": (tampered("s/level=8k/level=none/"), "", "unproven", "does not carry the target"),
    "attached-late": (LATE, "", "unproven", "did not refuse"),
    "crash": (
        f"{F32}// -----\n{CRASHING}// -----\n{F32}",
        "",
        "error",
        r"crashed on crash/m.mlir#2.*2 accepted",
    ),
    "crash-of-own-tool": (
        f'#!/bin/sh\ngrep -qs "tosa.abs %x" "$1" && kill -SEGV $$\nexec {REAL} "$@"',
        REJECT,
        "failed",
        "crashed on crash-of-own-tool/m.mlir",
    ),
    "unreadable-neighbours": (
        f'"open\n// -----\n{F32}// -----\nfunc.func @a() {{\n// -----\n{BF16}',
        MLIR,
        "failed",
        r"3 of 4 cases failed: \S+#1 \(line 1\), \S+#3 \(@a, line 8\), \S+#4 \(@main, line 10\)",
    ),
    "returned-argument": (passing("4xbf16"), "", "failed", r"m.mlir:1: the signature of @main .*\[bf16\]"),
    "returned-rank": (passing("1x1x1x1x1x1x1xf32"), "", "failed", "signature of @main .*MAX_RANK"),
    "returned-batch": (passing("?xf32"), "", "failed", "signature of @main .*hint: pin .* pin_batch"),
    "returned-f64": (passing("4xf64"), REJECT, "passed", "1 refused"),
    "returned-legally": (passing("4xf16"), "", "passed", "1 accepted"),
    "dynamic-batch": (DYNAMIC, "", "failed", "hint: pin the dynamic dimension.* pin_batch"),
    "lacks": (BF16, 'rejects = { "*/*" = "EXT-BF16" }', "passed", "1 refused"),
    "lacks-level": (DYNAMIC, 'rejects = { "*/*" = "level" }', "passed", "1 refused"),
    "lacks-profile": (function(ABS, element="i32"), 'rejects = { "*/*" = "INT" }', "passed", "1 refused"),
    "lacks-another": (DYNAMIC, 'rejects = { "*/*" = "bf16" }', "failed", "lacks bf16, but .* another reason"),
    "chunk-by-number": (f"{F32}// -----\n{BF16}", 'rejects = "*/m.mlir#2"', "passed", "1 accepted, 1 ref"),
    "chunk-by-function": (f"{F32}// -----\n{HALF}", 'rejects = "*/m.mlir#@half"', "passed", "1 accepted"),
    "chunk-excluded": (f"{F32}// -----\n{BF16}", 'rejects = ["*/*", "!*/*#1"]', "passed", "1 accepted"),
    "wrong-chunk": (f"{F32}// -----\n{BF16}", 'rejects = "*/*#1"', "failed", "2 of 2 cases failed"),
    "no-such-chunk": (BF16, 'rejects = ["*/*", "*/*#2"]', "failed", r"toml:\d+.*#2' matches no chunk"),
    "no-such-function": (BF16, 'rejects = ["*/*", "!*/*#@x"]', "failed", "matches no chunk or function"),
    "one-of-two-functions": (F32 + HALF, 'rejects = "*/*#@half"', "passed", "1 refused"),
    "the-other-function": (F32 + HALF, 'rejects = "*/*#@main"', "failed", r"m.mlir:6: .*\[bf16\]"),
    "both-functions": (F32 + HALF, 'rejects = ["*/*#@half", "*/*#@main"]', "failed", "@main is in `rejects`"),
    "foreign-dialect": (function(ABS, '"tfl.abs"(%x) : (T) -> T'), "", "failed", "still uses the tfl dial"),
    "only-a-shell": (F32, "setup = 'rm /usr/bin/cat'", "passed", "1 accepted"),
}


@pytest.fixture(scope="module")
def ran(shared_docker_project, ask):
    project = shared_docker_project
    text = "axes.tosa = '1.0+FP+fft'\n[defaults]\nover = 'tosa'\nwitness = []\n"
    for name, (content, keys, _, _) in ROWS.items():
        is_tool = content.startswith("#!")
        project.write(f"{name}/m.mlir", "").write_bytes((F32 if is_tool else content).encode())
        if is_tool:
            project.write(f"{name}/tool", content, mode=0o755)
            keys = f"toolchain = './{name}/tool'\nimage = '{ask.job.image}'"
        text += f"[suite.{name}]\ninputs = '{name}'\nmodels = '*/*.mlir'\n{keys}\n"
    project.matrix(text)
    project.run(expect=1)
    return project


@pytest.mark.parametrize("name", ROWS)
def test_verdict(ran, name):
    record = ran.record(f"{name}-1.0+FP+fft")
    assert record["verdict"] == ROWS[name][2], record
    assert re.search(ROWS[name][3], json.dumps(record))
    for evidence in record["evidence"]:
        assert evidence["verdict"] != "unproven" or evidence["reason"].count("\nhint: ") == 1


@pytest.mark.parametrize(
    ("target", "tool", "model", "keys", "words"),
    [
        # Only f64 is outside it of the plain types, and a lax tool refuses that too.
        ("1.0+INT+FP+bf16", LAX, function("tosa.identity %x : (T) -> T", element="f8E5M2"), "", "not refuse"),
        # The model fits, and no accepted model shows that the tool was given a smaller target.
        ("1.0+FP+bf16", tampered("s/ extensions=bf16//"), BF16, "rejects = '*'", "not carry the target"),
    ],
    ids=["lax", "smaller-target"],
)
def test_a_wrong_check_is_seen_on_any_target(docker_project, ask, target, tool, model, keys, words):
    docker_project.write("tool", tool, mode=0o755)
    docker_project.write("m.mlir", model)
    docker_project.matrix(
        f"axes.tosa = '{target}'\n[suite.s]\nover = 'tosa'\nmodels = 'm.mlir'\n"
        f"toolchain = './tool'\nimage = '{ask.job.image}'\n{keys}"
    )
    docker_project.run(expect=1)
    verdict, reason = docker_project.verdict(f"s-{target}")
    assert verdict == "unproven"
    assert words in reason


def test_answers_that_are_cut_short_are_not_the_users_fault(ask):
    def cut(question, files, **options):
        return ask(question, files, **options)[:-200]

    validator = Validator(toolchains.Toolchain(toolchains.DEFAULT, REAL), cut)
    with pytest.raises(BrokenError, match="cut short"):
        validator.validate({parse("1.0+FP"): [Model("m", F32.encode())]})


@pytest.mark.parametrize(("name", "asked_again"), [(toolchains.DEFAULT, 1), ("./own", 2)])
def test_what_a_model_needs_is_remembered_by_content_and_only_for_our_tools(ask, name, asked_again):
    toolchain = toolchains.Toolchain(name, REAL)
    for texts, asked, needing in (([BF16], 1, 1), ([F32, BF16], asked_again, 1), ([F32 + "\n"], 1, 0)):
        models = [Model("m", text.encode()) for text in texts]
        target, validator = parse("1.0+FP+bf16"), Validator(toolchain, ask)
        needs = Needs(toolchain, target)
        assert len(needs.questions(models)[parse("1.0+FP")]) == asked
        answers = validator.validate({target: models}, needs.questions(models))
        needs.learn(answers)
        assert needs.count({model: answers[model, target] for model in models}, validator) == {
            "FP": len(models),
            "bf16": needing,
        }


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def target_of(version, profiles, extensions, level="8k"):
    named = frozenset(re.findall(r"pro_(\w+)", profiles))
    return Target(
        version, frozenset(map(str.upper, named)), frozenset(re.findall(r"\w+", extensions)), level != "8k"
    )


def accepted_by_the_tool(ask, found):
    check = "-tosa-validate /dev/null >/dev/null 2>&1; echo $?"
    statuses = ask("\n".join(f"{REAL} -tosa-attach-target='{t.options}' {check}" for t in found), {}).split()
    return [status == "0" for status in statuses]


def test_our_rules_are_the_real_tools(ask):
    found = [
        Target(version, frozenset([profile]), frozenset([extension]))
        for version, profile, extension in itertools.product(VERSIONS, PROFILES, rules())
    ]
    assert [target.broken_rule() is None for target in found] == accepted_by_the_tool(ask, found)


def test_our_rules_give_the_measured_verdicts(shared_data):
    rows = [
        row for row in table(shared_data / "tosa/targets.tsv") if row["toolchain"].startswith("tosa-tools")
    ]
    found = [target_of(row["spec_version"], row["profiles"], row["extension"]) for row in rows]
    assert len(found) == 184
    assert [t.broken_rule() is None for t in found] == [row["verdict"] == "accepted" for row in rows]
    assert {extension for target in found for extension in target.extensions} == rules().keys()


def test_real_models_get_the_measured_verdicts_from_both_toolchains(docker_project, shared_data):
    expected = {}
    for row in table(shared_data / "tosa/expected.tsv"):
        options = {"extensions": ""} | dict(word.split("=") for word in row["target"].split())
        target = target_of(
            *(options[key] for key in ("specification_version", "profiles", "extensions", "level"))
        )
        if not target.broken_rule():
            expected[row["toolchain"][:4], str(target), row["file"]] = row["verdict"]
            shutil.copyfile(shared_data / "tosa" / row["file"], docker_project.root / row["file"])
    cells = sorted({key[:2] for key in expected})
    docker_project.matrix(
        f"axes.tosa = {sorted({target for _, target in cells})}\n"
        f"defaults = {{ over = 'tosa', models = '*.mlir', witness = [] }}\n"
        f"[suite.tosa-]\n[suite.mlir-]\n{MLIR}"
    )
    docker_project.run(expect=1)
    found = {}
    for suite, target in cells:
        for case in docker_project.record(f"{suite}--{target}")["evidence"][0]["cases"]:
            refusal = "unreadable" if "cannot read" in case.get("message", "") else "nonconformant"
            found[suite, target, case["name"]] = {"passed": "pass", "failed": refusal}[case["status"]]
    assert found == expected


def test_the_projects_own_targets_pass(examples):
    examples.nox("-s", "tosa(1.0+INT+int16)")
    assert examples.junit()["tosa-models(1.0+INT+int16)"]["witness.int16"] == "1"
    examples.run("tosa-models", "block-scaled")
    assert [cell["verdict"] for cell in examples.junit().values()] == ["passed"] * 14
    assert examples.call("coverage", expect=0).count(", at tosa ") == 14


def test_a_target_beyond_the_tool_is_unavailable(examples):
    examples.matrix(
        f"axes.tosa = '1.1.draft+FP+mx_common'\n[suite.s]\nover = 'tosa'\nmodels = '**/f32.mlir'\n{MLIR}"
    )
    assert "mlir-22 does not know mx_common" in examples.run(expect=4)


def test_a_flatbuffer_that_run_made_is_validated(docker_project):
    docker_project.write("m.mlir", BF16)
    docker_project.matrix(f"""
        axes.tosa = ["1.0+FP", "1.0+FP+bf16"]
        [suite.s]
        over = "tosa"
        run = '''{REAL} m.mlir -tosa-attach-target="$MATRIX_TOSA_OPTIONS" \
            -tosa-serialize=tosa-flatbuffer-filename=m.tosa'''
        models = "m.tosa"
    """)
    assert "requires any of [bf16]" in docker_project.run(expect=1)
    assert [cell["verdict"] for cell in docker_project.junit().values()] == ["failed", "passed"]


def test_a_cell_on_a_chip_does_not_take_outputs_that_it_did_not_compute(tier_project):
    tier_project.write("m.mlir", IDENTITY)
    for name in ("vectors/m/input-0.npy", "vectors/m/output-0.npy"):
        tier_project.write(name, "").write_bytes(npy(np.ones(4, np.float32)))
    tier_project.matrix("""
        axes = { tier = "hsw", tosa = "1.0+FP" }
        defaults = { over = ["tosa", "tier"], models = "m.mlir", vectors = "vectors", witness = [] }
        suite.computes.run = "cp vectors/m/input-0.npy vectors/m/output-0.npy"
        suite.idles.run = "true"
    """)
    tier_project.run(expect=1)
    assert [cell["verdict"] for cell in tier_project.junit().values()] == ["passed", "failed"]
    assert "output-0.npy" in str(tier_project.record("idles-1.0+FP-hsw")["evidence"])


def test_a_cell_over_tier_and_tosa_needs_the_evidence_of_both(tier_project):
    tier_project.write("m.mlir", F32)
    tier_project.matrix("""
        axes = { tier = "hsw", tosa = "1.0+FP+bf16" }
        [defaults]
        over = ["tier", "tosa"]
        run = "cp m.mlir o.mlir"
        models = "o.mlir"
        code = "/usr/bin/cp"
        witness = ["SSE2", "bf16 == 0"]
        [suite]
        both = {}
        no-chip.witness = "AVX2"
        no-extension.witness = "bf16"
    """)
    tier_project.run(expect=1)
    verdicts = [
        [e["verdict"] for e in tier_project.record(f"{s}-hsw-1.0+FP+bf16")["evidence"]]
        for s in ("no-chip", "no-extension")
    ]
    assert verdicts == [["unproven", "passed"], ["passed", "unproven"]]
    assert [cell["verdict"] for cell in tier_project.junit().values()] == ["passed", "unproven", "unproven"]
