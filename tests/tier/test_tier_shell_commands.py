"""Which commands of `run` could die without failing it."""

import pytest

from orchestrator.axes.tier.evidence.shell_commands import commands_in


@pytest.mark.parametrize(
    "run",
    [
        "./t 2>&1 | tee log",
        "./t|cat",
        "./t | grep -v RUN",
        "./t \\\n  --all |\n  tee log",
        "./t; ./u",
        "./t & ./u; wait",
        "cd build && timeout 9 ./t -j$(nproc) | tail",
        'X=1 "$MATRIX_LAUNCHER" "my dir/t" | tee log',
        'for test in *; do "./$test"; done',
        "{ ./t && ./u; } | tee log",
        "(./t && ./u) | tee log",
        "# it's a comment\n./t | tee log\n./u",
    ],
)
def test_the_status_is_lost(run):
    assert any(command.may_start("t") and command.loses_status for command in commands_in(run))


@pytest.mark.parametrize(
    "run",
    [
        "./t >log 2>&1",
        "./t;",
        "cd build; ./t",
        "./t\n./u",
        "set -e; ./t; ./u",
        "set -o pipefail; ./t | tee log",
        "cat input | ./t",
        "./t --filter 'a|b;c'",
        "! ./t crash",
        "./t crash || true",
        "./t crash; test $? = 139",
        "if ./t crash; then exit 1; fi",
        "./t crash 2>&1 | grep -q AddressSanitizer",
        "./t & wait $!",
        'for test in *; do "./$test" || exit; done',
        "echo 'unclosed",
    ],
)
def test_the_status_is_kept_or_tested(run):
    assert not any(command.may_start("t") and command.loses_status for command in commands_in(run))
