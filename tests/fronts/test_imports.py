"""A command loads only the axes that its matrix uses."""

import pytest

AXES = ("orchestrator.axes.tier", "orchestrator.axes.wave", "orchestrator.axes.tosa")
SLOW_LIBRARIES = ("docker", "elftools", "iced_x86", "numpy", "nox", "rich")


def loaded_by(project, command):
    output = project.call(command, env={"PYTHONVERBOSE": "1"}, expect=0)
    return {line.split("'")[1] for line in output.splitlines() if line.startswith("import '")}


def test_a_matrix_with_no_built_in_axis_loads_none(host_project):
    host_project.matrix("axes.size = [1, 2]\n[suite.s]\nover = 'size'\nrun = 'true'\ntimeout = 60")
    for command in ("list", "run", "gate", "report"):
        loaded = loaded_by(host_project, command)
        assert "orchestrator.matrix" in loaded
        assert loaded & {*AXES, *SLOW_LIBRARIES} == set(), command


@pytest.mark.parametrize(("axis", "value"), [("tier", "'hsw'"), ("wave", "32")])
def test_listing_one_axis_loads_no_other(host_project, axis, value):
    host_project.matrix(f"axes.{axis} = [{value}]\n[suite.s]\nover = '{axis}'\nrun = 'true'")
    assert loaded_by(host_project, "list") & {*AXES, *SLOW_LIBRARIES} == {f"orchestrator.axes.{axis}"}
