"""A signal stack that is too small for the chip's registers fails as it would on the chip.

Bochs runs a real kernel, so it shows that the cases expect what Linux does.
"""

import pytest


@pytest.mark.parametrize("case", ["frame-does-not-fit", "amx-is-refused", "stack-is-refused"])
def test_a_small_signal_stack_fails_as_on_linux(shell, case):
    run = shell(f"on spr signal_stacks {case}")
    assert (run.stdout.decode(), run.stderr, run.status) == (f"{case}\n", b"", 0)
