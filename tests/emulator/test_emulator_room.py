"""A command that fails for lack of room in Bochs is not blamed, and one that copes with it is left alone.

Under the translator a command has the container's own disks, as in a plain cell.
"""

import pytest

SMALL = "launch -hsw -omix mix.txt -guest_memory 256 -- sh -c"

SHORTAGES = {
    "disk": ("cat /dev/zero >/small/big", "the disk that holds /small/big was full"),
    "shm": ("dd if=/dev/zero of=/dev/shm/big bs=1M", "/dev/shm was full, at half of the guest's 256 MiB"),
    "reservation": ("fallocate -l 1G /dev/shm/big", "/dev/shm was full, at half of the guest's 256 MiB"),
}
TIDY = "rm -f /small/big /dev/shm/big"


@pytest.mark.parametrize(("fill", "words"), SHORTAGES.values(), ids=SHORTAGES)
def test_a_failure_after_a_full_disk_is_an_error_even_if_the_command_tidies_up(bochs, fill, words):
    run = bochs(f"{SMALL} '{fill}; status=$?; {TIDY}; exit $status'")
    (line,) = run.file("emulator-error.txt").splitlines()
    assert run.status == 125
    assert f"the command exited with 1 after {words}" in line
    assert line.endswith("raise guest_memory")
    assert run.file("mix.txt") is None


def test_a_command_that_fills_disks_on_purpose_passes(bochs):
    refused = " && ".join(f"! {fill}" for fill, _ in SHORTAGES.values())
    run = bochs(f"{SMALL} '{refused} && {TIDY}'")
    assert run.status == 0
    assert run.stderr.count(b"No space left on device") == len(SHORTAGES)
    assert run.file("emulator-error.txt") is None
    assert run.counts()["*total"] > 0


def test_a_failure_with_room_to_spare_is_the_commands(shell):
    run = shell(f"{SMALL} 'echo fits >/dev/shm/file; cp /dev/shm/file /dev/full'")
    assert (run.status, run.file("emulator-error.txt")) == (1, None)


def test_counts_that_do_not_fit_are_an_error(shell):
    run = shell(
        """cat /dev/zero >/small/big; launch -hsw -omix /small/mix.txt -- true; status=$?
        test ! -e /small/mix.txt && rm -rf /small/* /small/.draft-* && exit $status"""
    )
    assert run.status == 125
    assert b"emulator error: the disk that holds /small/mix.txt was full" in run.stderr
