"""What a suite printed decides its shortcuts, and the text of `run` never does."""

import json

import pytest

from orchestrator.model import Image, Plan
from orchestrator.testreports.drivers.shortcuts import Shortcut, Shortcuts
from orchestrator.units import Lead

CTEST, GO, CARGO = "100% tests passed, 0 tests failed", '{"Action":"pass"}', "test result: ok. 1 passed"
TESTS = {
    "unit (all)": ["/project/build/unit"],
    "zip-1": ["cmake", "-DTARGET=/project/build/zip", "-DARGS=-c;-1", "-P", "compare.cmake"],
    "zip-9": ["cmake", "-DTARGET=/project/build/zip", "-DARGS=-c;-9", "-P", "compare.cmake"],
}
PLAN = Plan(image=Image(base="any"), launcher='exec "$@"', run="cargo test --no-fail-fast; ctest; pytest")


def listing(shortcut):
    assert shortcut == Shortcut(args=("--show-only=json-v1",))
    tests = [{"name": name, "command": command} for name, command in TESTS.items()]
    return f"an earlier step\n{json.dumps({'tests': tests}, indent=2)}\na later one"


@pytest.mark.parametrize(
    ("printed", "args"),
    [
        (CTEST, ("--stop-on-failure",)),
        ('<testcase name="a" classname="a" time="0.1" status="run">', ("--stop-on-failure",)),
        ('<testcase name="a" status="run" result="completed">', ()),
        (GO, ("-test.failfast",)),
        ("ok  \texample.org/sums\t0.1s", ("-test.failfast",)),
        ("PASS", ()),
        (CARGO, ()),
    ],
)
def test_only_the_driver_that_ran_gets_arguments_to_stop_early(printed, args):
    plan = Shortcuts(printed, listing).stopping_early().applied_to(PLAN)
    assert (plan.args, plan.run) == (args, PLAN.run)
    assert plan.env == {"GTEST_FAIL_FAST": "1", "PYTEST_ADDOPTS": "--exitfirst"}


def test_the_suites_own_options_for_pytest_stay():
    plan = Plan(image=PLAN.image, env={"PYTEST_ADDOPTS": "-m fast"})
    assert Shortcuts("", listing).stopping_early().applied_to(plan).env["PYTEST_ADDOPTS"] == (
        "-m fast --exitfirst"
    )


@pytest.mark.parametrize(
    ("printed", "lead", "args", "env"),
    [
        (CTEST, Lead(command="/project/build/zip -c -9"), ("-R", r"^zip\-9$"), {}),
        (
            CTEST,
            Lead(command="/project/build/unit", test="Sum.Odd"),
            ("-R", r"^unit\ \(all\)$"),
            {"GTEST_FILTER": "Sum.Odd"},
        ),
        ("", Lead(test="t.py::Sums::test_odd[f32-8]"), (), {"PYTEST_ADDOPTS": "-k 'test_odd[f32-8]'"}),
        ("", Lead(test="t.py::test_odd[a::b c]"), (), {"PYTEST_ADDOPTS": "-k test_odd"}),
        (GO, Lead(command="./k.test", test="TestSum/1+1"), (r"-test.run=^TestSum$/^1\+1$",), {}),
        (CARGO, Lead(command="./sums-0123", test="tests::odd"), ("tests::odd",), {}),
    ],
)
def test_only_the_test_that_reached_a_kernel_runs(printed, lead, args, env):
    plan = Shortcuts(printed, listing).only(lead).applied_to(PLAN)
    assert (plan.args, plan.env) == (args, env)


@pytest.mark.parametrize("printed", [CTEST, GO, CARGO, ""])
def test_a_program_that_names_no_test_has_no_shortcut(printed):
    assert Shortcuts(printed, listing).only(Lead(command="./other")) is None
