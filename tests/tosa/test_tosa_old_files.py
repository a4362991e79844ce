"""A cell must not pass on models or outputs that its `run` should have written and did not."""

import numpy as np
import pytest

from tests.tosa.samples import IDENTITY, npy

OUTPUT, VECTORS = "v/m/output-0.npy", "vectors = 'v'\n"
COMPUTE = f"cp v/m/input-0.npy {OUTPUT}"
EXPORT = "cp source m.mlir"
# Each suite starts with a valid model and its correct output. A row has its keys, verdict and words.
SUITES = {
    "committed": (VECTORS, "passed", "1 matched"),
    "computes": (f"{VECTORS}run = '{COMPUTE}'", "passed", "1 matched"),
    "idles": (f"{VECTORS}run = 'true'", "failed", f"`run` did not write {OUTPUT}"),
    "only-exports": (f"{VECTORS}run = '{EXPORT}'", "failed", f"`run` did not write {OUTPUT}"),
    "links": (f"{VECTORS}run = 'ln -s input-0.npy {OUTPUT}'", "failed", "to a file that `run` wrote"),
    "expected-answers": (f"{VECTORS}run = '{EXPORT}'\nrun_writes = 'models'", "passed", "1 matched"),
    "old-model": ("run = 'true'\nrun_writes = 'models'", "failed", "matches no file that `run` wrote"),
    "undeclared": ("run = 'cp source new.mlir'", "unproven", "m.mlir existed before `run` started"),
    "new-models": ("run = 'cp source new.mlir'\nmodels = 'new.mlir'", "passed", "1 accepted"),
    "only-tests": ("run = 'true'\nrun_writes = []", "passed", "1 accepted"),
}


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    project.write("m.mlir", IDENTITY)
    project.write("source", IDENTITY)
    for name in ("v/m/input-0.npy", OUTPUT):
        project.write(name, "").write_bytes(npy(np.ones(4, np.float32)))
    project.matrix(
        "axes.tosa = '1.0+FP'\ndefaults = { over = 'tosa', models = '*.mlir' }\n"
        + "".join(f"[suite.{name}]\n{keys}\n" for name, (keys, *_) in SUITES.items())
    )
    project.run(expect=1)
    return project


def evidence_of(project, suite):
    (evidence,) = project.record(f"{suite}-1.0+FP")["evidence"]
    return evidence


@pytest.mark.parametrize("suite", SUITES)
def test_verdict_of_a_suite_whose_command_succeeds(ran, suite):
    _, verdict, words = SUITES[suite]
    record = ran.record(f"{suite}-1.0+FP")
    assert all(case["status"] == "passed" for case in record.get("cases", ()))
    assert record["verdict"] == verdict, record
    assert words in str(record)


@pytest.mark.parametrize(
    ("suite", "origins"),
    [
        ("committed", {}),
        ("computes", {"models_from_before_run": "m.mlir", "outputs_written_by_run": OUTPUT}),
        ("expected-answers", {"models_written_by_run": "m.mlir", "outputs_from_before_run": OUTPUT}),
        ("undeclared", {"models_written_by_run": "new.mlir", "models_from_before_run": "m.mlir"}),
    ],
)
def test_the_record_says_which_files_run_wrote(ran, suite, origins):
    facts = evidence_of(ran, suite)["facts"]
    assert {name: files for name, files in facts.items() if name.endswith("_run")} == origins
