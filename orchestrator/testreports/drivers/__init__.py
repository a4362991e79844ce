"""Interpret each test driver's reports and log. To support a new driver, add one class and list it here."""

from __future__ import annotations

from orchestrator.testreports.drivers.base import Driver, Result, Run
from orchestrator.testreports.drivers.cargo import Cargo, Nextest
from orchestrator.testreports.drivers.ctest import CTest
from orchestrator.testreports.drivers.go import Go
from orchestrator.testreports.drivers.meson import Meson
from orchestrator.testreports.drivers.node import Node
from orchestrator.testreports.drivers.others import Bats, Bazel, Catch2, GoogleTest, Lit
from orchestrator.testreports.drivers.pytest import Pytest

__all__ = ["CUES", "DRIVERS", "Run", "early_stops", "idle_drivers", "tells_of_crash", "tells_of_timeout"]

DRIVERS: tuple[Driver, ...] = (
    Pytest(),
    CTest(),
    GoogleTest(),
    Catch2(),
    Lit(),
    Bazel(),
    Bats(),
    Meson(),
    Node(),
    Go(),
    Cargo(),
    Nextest(),
)
CUES = tuple(cue for driver in DRIVERS for cue in driver.cues)


def tells_of_crash(failure: Result) -> bool:
    """Return whether a failure holds any driver's words for a signal, a timeout or a missing program."""
    return any(driver.tells_of_crash(failure) for driver in DRIVERS)


def tells_of_timeout(text: str) -> bool:
    """Return whether a log or a failure holds any driver's words for a test that ran out of time."""
    return any(driver.timeout_sign and driver.timeout_sign.search(text) for driver in DRIVERS)


def early_stops(run: Run) -> list[str]:
    return [f"{driver.name}: {sign}" for driver in DRIVERS if (sign := driver.stopped_early(run))]


def idle_drivers(run: Run) -> list[str]:
    """Return the names of the drivers that say in the log that they ran no test."""
    return [driver.name for driver in DRIVERS if driver.ran_nothing(run.log)]
