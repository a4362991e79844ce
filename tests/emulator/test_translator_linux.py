"""The parts of Linux that the translator has to play itself."""

import pytest

from tests.emulator.shells import Shell

#: These hold on any Linux and any chip, so a native run shows that they expect the right thing.
ON_ANY_CHIP = """masks-of-waits blocked-segv disarmed-stack long-instruction no-time-stamps
    patched-through-proc dropped-page rewritten-file rewritten-by-child rewritten-by-parent
    shared-segment exec-gain address-limit filters refused-namespace deleted-self"""
COPY = "cp /usr/local/bin/kernel copy"


def assert_held(run):
    assert (run.status, run.stderr) == (0, b"")
    assert run.stdout


@pytest.mark.parametrize("launch", ["", "on spr"], ids=["native", "translated"])
@pytest.mark.parametrize("case", ON_ANY_CHIP.split())
def test_a_program_finds_what_it_finds_natively(translator, case, launch):
    assert_held(translator(f"{COPY}; {launch} ./copy {case}"))


@pytest.mark.parametrize(
    ("chip", "case"),
    [("hsw", "no-keys"), ("zen2", "no-keys"), ("spr", "no-file-size"), ("spr", "tiles-in-thread")],
)
def test_a_program_finds_what_linux_does_on_the_chip(translator, chip, case):
    assert_held(translator(f"on {chip} kernel {case}"))


def test_an_aligned_move_may_point_anywhere_only_if_its_mask_is_empty(shell):
    assert_held(shell("on skx kernel empty-mask"))


def test_counts_survive_when_one_of_two_processes_leaves_their_memory(translator):
    run = translator("on spr kernel sharers")
    assert (run.status, run.counts()["VPABSQ"]) == (0, 2000)


def test_a_shell_limits_the_address_space_of_its_programs(translator):
    run = translator(
        """on hsw sh -c 'ulimit -v 100000; ulimit -v
        for size in 50M 150M; do dd if=/dev/zero of=/dev/null count=1 bs=$size; echo $?; done'"""
    )
    assert run.stdout.split() == [b"100000", b"0", b"1"]


@pytest.fixture(scope="module")
def unconfined(engine, container):
    """Return a shell in a container that may change its user, and that has no seccomp filter yet."""
    made = engine.containers.run(
        container.image,
        ["sleep", "600"],
        detach=True,
        network_mode="none",
        security_opt=["seccomp=unconfined"],
    )
    try:
        made.put_archive("/usr/local/bin", b"".join(container.get_archive("/usr/local/bin/kernel")[0]))
        yield Shell(made, "translator")
    finally:
        made.remove(force=True)


def test_the_strict_mode_of_seccomp(unconfined):
    assert_held(unconfined("kernel strict-mode && on hsw kernel strict-mode"))


def test_programs_run_and_count_as_other_users(unconfined):
    run = unconfined(
        """on hsw sh -c 'for user in 7 8 9; do setpriv --reuid $user --regid 1 --clear-groups id -u & done
        wait; setpriv --reuid 6 true; id -u'""",
        user="root",
    )
    assert sorted(run.stdout.split()) == [b"0", b"7", b"8", b"9"]
    assert "/usr/bin/true" in {total.file for total in run.rows("total")}


@pytest.mark.parametrize(("status", "counts"), [(0, True), (143, False)])
def test_a_process_that_fails_because_a_script_stopped_it_was_killed(translator, status, counts):
    run = translator(
        """on spr sh -c 'sh stopped & until test -e ready; do sleep 0.1; done; kill $!; wait'""",
        {"stopped": f"trap 'exit {status}' TERM; touch ready; while :; do sleep 0.1; done"},
    )
    assert ("\nkilled\t" not in run.file("code.tsv")) == counts
