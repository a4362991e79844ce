"""An operator's witness holds only if a result of an accepted model depends on it, in the named type."""

import pytest

from tests.tosa.samples import ABS, BF16, function

MODELS = function(ABS, "tosa.exp %x : (T) -> T") + "// -----\n" + BF16.replace("abs", "log")
WITNESSES = {
    "tosa.abs": "passed",
    "tosa.log in bf16": "passed",
    "tosa.abs in f*": "passed",
    "tosa.exp == 0": "passed",
    "tosa.exp": "unproven",
    "tosa.abs in bf16": "unproven",
    "tosa.log in f16": "unproven",
    "tosa.abs >= 2": "unproven",
    "tosa.log == 0": "unproven",
}
HEAD = "axes.tosa = '1.0+FP+bf16'\ndefaults = { over = 'tosa', models = 'm.mlir' }\n"


def test_verdicts(docker_project):
    docker_project.write("m.mlir", MODELS)
    docker_project.matrix(HEAD + "".join(f"suite.s{n}.witness = '{w}'\n" for n, w in enumerate(WITNESSES)))
    docker_project.run(expect=1)
    verdicts = {w: docker_project.verdict(f"s{n}-1.0+FP+bf16")[0] for n, w in enumerate(WITNESSES)}
    assert verdicts == WITNESSES


@pytest.mark.parametrize(("witness", "meant"), [("tosa.abz", "tosa.abs"), ("tosa.abs in fp32 == 0", "f32")])
def test_a_mistyped_name_is_refused(host_project, witness, meant):
    host_project.matrix(f"{HEAD}suite.s.witness = '{witness}'")
    assert f"did you mean {meant}" in host_project.call("list", expect=2)
