"""The emulators and the reports spell a test's name in different ways."""

import pytest

from orchestrator.gate.cases import Unpassed
from orchestrator.model import Case, CaseStatus


@pytest.mark.parametrize(
    ("test", "classname", "name"),
    [
        ("Wide/K.Mul/0", "Wide/K", "Mul/0"),
        ("K.Mul", "K.Mul", "K.Mul"),
        ("tests/test_a.py::Sums::test_b[x/y::z]", "tests.test_a.Sums", "test_b[x/y::z]"),
    ],
)
def test_a_test_is_found_among_the_cases(test, classname, name):
    skipped, passed = (
        Case(classname=classname, name=name, status=status)
        for status in (CaseStatus.SKIPPED, CaseStatus.PASSED)
    )
    assert Unpassed([skipped]).are_all([test])
    assert not Unpassed([skipped]).are_all([test, "K.Other"])
    assert not Unpassed([skipped]).are_all([])
    assert not Unpassed([passed, skipped]).are_all([test])
