"""Only a check of the tests' own catches a mutant."""

import pytest

from orchestrator.axes.abilities import Effect
from orchestrator.model import Case, CaseStatus
from orchestrator.running.fates import Seen, fate_of
from orchestrator.testreports.drivers import tells_of_timeout

CHANGED = Effect(has_changed=True)
USUAL_CRASHES = frozenset({"a death test"})


def case(status, name="old", **more):
    return (Case(name=name, status=CaseStatus(status), **more),)


@pytest.mark.parametrize(
    ("seen", "fate", "by"),
    [
        ({"cases": case("passed")}, "missed", ""),
        ({"cases": case("skipped")}, "missed", ""),
        ({"status": 1, "cases": case("failed")}, "caught", "old"),
        ({"status": 1, "cases": case("failed", message="the timeout was 3, not 4")}, "caught", "old"),
        ({"status": 1, "cases": case("failed"), "log_tells_of_timeout": True}, "caught", "old"),
        ({"status": 8, "cases": case("failed", crashed=True, message="Subprocess aborted")}, "caught", "old"),
        ({"status": 8, "cases": case("failed", crashed=True, message="Timeout")}, "timeout", ""),
        ({"status": 8, "cases": case("failed", crashed=True, message="SIGALRM")}, "timeout", ""),
        ({"status": 8, "cases": case("failed", crashed=True), "log_tells_of_timeout": True}, "timeout", ""),
        ({"status": 1, "cases": case("passed")}, "caught", "run"),
        ({"status": 134, "cases": ()}, "caught", "run"),
        ({"cases": ()}, "crashed", ""),
        ({"status": 255}, "caught", "run"),
        ({"status": 139}, "crashed", ""),
        ({"status": 2, "log_tells_of_timeout": True}, "timeout", ""),
        *(({"status": status}, "timeout", "") for status in (None, 124, 137, 142)),
        ({"is_out_of_memory": True}, "crashed", ""),
        ({"status": 2, "effect": Effect(crashes=USUAL_CRASHES)}, "caught", "run"),
        ({"status": 2, "effect": Effect(crashes=USUAL_CRASHES | {"another"})}, "crashed", ""),
    ],
)
def test_fate(seen, fate, by):
    assert fate_of(Seen(**{"effect": CHANGED, **seen}), {"old"}, USUAL_CRASHES) == (fate, by)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("1/1 Test #1: sums .....***Timeout   3.00 sec", True),
        ("panic: test timed out after 1s", True),
        ("1/1 sums        TIMEOUT         1.01s   killed by signal 15 SIGTERM", True),
        ("1/1 sums        FAIL            0.01s   exit status 1\n\nFail: 1\nTimeout: 0", False),
    ],
)
def test_a_drivers_log_tells_of_a_timeout(log, expected):
    assert tells_of_timeout(log) is expected
