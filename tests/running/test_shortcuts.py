"""A mutant's run gets each driver's own options, and no other program gets them."""

import json

import pytest

from orchestrator.testreports.drivers.shortcuts import Shortcut, only, stopping_early
from orchestrator.units import Lead

CTEST = 'ctest --test-dir build \\\n --output-junit "$PWD/report.xml" "$@"'
TESTS = {
    "unit (all)": ["/project/build/unit"],
    "zip-1": ["cmake", "-DTARGET=/project/build/zip", "-DARGS=-c;-1", "-P", "compare.cmake"],
    "zip-9": ["cmake", "-DTARGET=/project/build/zip", "-DARGS=-c;-9", "-P", "compare.cmake"],
}


def listing(args):
    assert args == ("--show-only=json-v1",)
    tests = [{"name": name, "command": command} for name, command in TESTS.items()]
    return f"an earlier step\n{json.dumps({'tests': tests}, indent=2)}\na later one"


@pytest.mark.parametrize(
    ("run", "args"),
    [
        (CTEST, ("--stop-on-failure",)),
        ('python3 -m pytest tests "$@"', ("--exitfirst",)),
        ('go test -json ./... "$@" | tee report.json', ("-failfast",)),
        ('"$MATRIX_LAUNCHER" ./matrix.test -test.v=test2json "$@"', ("-test.failfast",)),
        ('ctest && ./check "$@"', ()),
        ('ctest "$@" && ./check "$@"', ()),
        ("ctest", ()),
    ],
)
def test_a_driver_stops_at_its_first_failure(run, args):
    assert stopping_early(run).args == args


def test_cargo_and_googletest_stop_without_arguments():
    shortcut = stopping_early("cargo test --no-fail-fast")
    assert (shortcut.without, shortcut.env) == (" --no-fail-fast", (("GTEST_FAIL_FAST", "1"),))


@pytest.mark.parametrize(
    ("run", "lead", "expected"),
    [
        (CTEST, Lead(command="/project/build/zip -c -9"), Shortcut(args=("-R", r"^zip\-9$"))),
        (
            CTEST,
            Lead(command="/project/build/unit", test="Sum.Odd"),
            Shortcut(args=("-R", r"^unit\ \(all\)$"), env=(("GTEST_FILTER", "Sum.Odd"),)),
        ),
        (CTEST, Lead(command="./other"), None),
        ('pytest "$@"', Lead(test="t.py::Sums::test_odd[f32-8]"), Shortcut(args=("-k", "test_odd[f32-8]"))),
        ('pytest "$@"', Lead(test="t.py::test_odd[a::b c]"), Shortcut(args=("-k", "test_odd"))),
        ("pytest", Lead(test="t.py::test_odd"), None),
    ],
)
def test_only_the_test_that_reached_a_kernel_runs(run, lead, expected):
    assert only(lead, run, listing, can_skip_programs=False) == expected


def test_a_launcher_skips_the_other_programs():
    lead = Lead(command="/project/target/release/deps/sums-0123 --quiet")
    assert only(lead, "cargo test", listing, can_skip_programs=True) == Shortcut(program="sums-0123")
