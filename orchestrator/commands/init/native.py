"""What projects that CMake and Make build have in common."""

from __future__ import annotations

JOBS = '-j"$(nproc)"'
#: Set before a command, it has each googletest program write a report of its own.
GTEST_OUTPUT = 'GTEST_OUTPUT="xml:$PWD/matrix-reports/"'
GTEST_REPORTS = "matrix-reports/*.xml"
