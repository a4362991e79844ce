"""A full results disk ends the whole run at once."""

import time

import pytest

from tests.running.test_faults import small_disk  # noqa: F401

# The long cell ends only by its timeout, unless the run stops it.
MATRIX = """
[suite.big]
pass_env = "TOKEN"
run = "head -c 30000000 /dev/zero > big.bin"
artifacts = "big.bin"
[suite.long]
run = "sleep 100"
timeout = 90
"""


@pytest.mark.parametrize("env", [{}, {"TOKEN": "hunter2"}], ids=["plain", "masked"])
def test_it_stops_the_cells_that_are_running(any_project, small_disk, env):  # noqa: F811
    any_project.matrix(MATRIX)
    started = time.monotonic()
    output = any_project.run("-j2", "--results", small_disk / "results", env=env, expect=3)
    assert time.monotonic() - started < 80
    assert "disk of the results is full" in output and str(small_disk) in output and "--results" in output
    any_project.call("gate", small_disk / "results", expect=1)
