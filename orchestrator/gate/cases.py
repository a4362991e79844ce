"""Match the tests that reached a unit with a record's cases, since only a case that passed proves it."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.model import Case, CaseStatus


class Unpassed:
    """The cases of one record that were skipped or failed as expected."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._names: set[str] = set()
        for case in cases:
            if case.status is not CaseStatus.PASSED:
                # ctest gives a googletest's whole name as the name of the case.
                self._names.update((case.name, case.full_name))
        for case in cases if self._names else ():
            if case.status is CaseStatus.PASSED:
                self._names.difference_update((case.name, case.full_name))

    def are_all(self, tests: Sequence[str]) -> bool:
        """Say whether there are some tests, and none of them passed."""
        return bool(tests) and all(_as_reported(test) in self._names for test in tests)


def _as_reported(test: str) -> str:
    """Spell pytest's `tests/test_a.py::Sums::test_b[x]` as its report does: `tests.test_a.Sums.test_b[x]`."""
    file, separator, rest = test.partition(".py::")
    if not separator:
        return test
    name, bracket, parameters = rest.partition("[")
    return f"{file.replace('/', '.')}.{name.replace('::', '.')}{bracket}{parameters}"
