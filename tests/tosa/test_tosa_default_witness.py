"""With no `witness`, the models must exercise every profile and extension that the target names."""

import pytest

from tests.tosa.samples import ABS, BF16, F32, function

INT = function(ABS, element="i32")
# The target, the models, more keys, and the names that no model exercises.
SUITES = {
    "idle-extension": ("1.0+FP+bf16", [F32], "", "bf16"),
    "used-extension": ("1.0+FP+bf16", [BF16], "", None),
    "idle-profile": ("1.0+INT+FP", [F32], "", "INT"),
    "used-profiles": ("1.0+INT+FP", [F32, INT], "", None),
    "dead-profile": ("1.0+INT+FP", [F32, function(ABS, element="i32", result="%x")], "", "INT"),
    "profile-by-its-extension": ("1.0+INT+FP+bf16", [BF16, INT], "", None),
    "only-dead-code": ("1.0+FP", [function(ABS, result="%x")], "", "FP"),
    "only-refusals": ("1.0+FP", [INT], "rejects = '*/*'", "FP"),
    "only-fits": ("1.0+INT+FP+bf16", [F32], "witness = []", None),
    "operators-keep-the-default": ("1.0+FP+bf16", [F32], "witness = 'tosa.abs'", "bf16"),
    "stated": ("1.0+INT+FP+bf16", [F32], "witness = ['pro_fp', 'PRO-INT == 0']", None),
}


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    text = f"axes.tosa = {sorted({row[0] for row in SUITES.values()})}\n"
    for name, (target, models, keys, _) in SUITES.items():
        project.write(f"{name}/m.mlir", "// -----\n".join(models))
        text += f"[suite.{name}]\nover = 'tosa'\nonly = 'tosa={target}'\nmodels = '{name}/*'\n{keys}\n"
    project.matrix(text)
    project.run(expect=1)
    return project


@pytest.mark.parametrize("name", SUITES)
def test_verdict_of_models_that_all_fit(ran, name):
    target, _, _, unused = SUITES[name]
    verdict, reason = ran.verdict(f"{name}-{target}")
    assert verdict == ("unproven" if unused else "passed"), reason
    if unused:
        assert f"names {unused}," in reason
        assert "witness = []" in reason


def test_learn_does_not_write_away_an_unused_extension(ran):
    before = (ran.root / "matrix.toml").read_text()
    assert "no model needs bf16" in ran.call("learn", "idle-extension", expect=1)
    assert (ran.root / "matrix.toml").read_text() == before
