"""The emulator's own faults are told apart from the command's."""

import pytest

# Leaves the launcher's pid in $launcher and Bochs's in $bochs, once the command is running.
IN_BACKGROUND = """
launch -hsw -mix -omix mix.txt -- sh -c 'touch running; sleep 200' & launcher=$!
until [ -e running ]; do sleep 0.1; done
bochs=$(grep -ls "^PPid:.$launcher$" /proc/[0-9]*/status | cut -d/ -f3)
"""


def assert_fault(run, words):
    report = run.file("emulator-error.txt")
    assert run.status == 125
    assert words in report
    assert report.count("\n") == 1
    assert report in run.stderr.decode()
    assert run.file("mix.txt") is None


@pytest.mark.parametrize(("key", "words"), [("c", "the guest panicked"), ("o", "the guest hung")])
def test_a_guest_that_panics_or_halts(bochs, key, words):
    script = f"echo stale >mix.txt; on hsw sh -c 'echo {key} >/proc/sysrq-trigger; sleep 200'"
    assert_fault(bochs(script, user="0"), words)


def test_a_guest_out_of_memory(bochs):
    run = bochs("launch -hsw -omix mix.txt -guest_memory 256 -- dd if=/dev/zero of=/dev/null bs=1G count=1")
    assert_fault(run, "guest_memory")


def test_a_guest_may_have_more_memory_than_32_bits_address(bochs):
    run = bochs("launch -hsw -guest_memory 5000 -- grep MemTotal /proc/meminfo")
    assert 4800 < int(run.stdout.split()[1]) / 1024 < 5000


def test_a_crash_of_bochs(bochs):
    assert_fault(bochs(IN_BACKGROUND + "kill -SEGV $bochs; wait $launcher"), "Bochs crashed")


def test_a_killed_launcher_leaves_no_bochs(bochs):
    run = bochs(
        IN_BACKGROUND
        + """test -e /proc/$bochs/status || exit; kill -KILL $launcher
        for try in $(seq 100); do test -e /proc/$bochs || exit 0; sleep 0.1; done; exit 1"""
    )
    assert run.status == 0
    assert run.file("mix.txt") is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("-p4 -omix mix.txt -- true", "unknown chip or option '-p4'"),
        ("-omix mix.txt -- true", "name one chip"),
        ("-spr -omix mix.txt --", "no command"),
    ],
)
def test_a_wrong_command_line(shell, arguments, words):
    assert_fault(shell(f"launch {arguments}"), words)


def test_a_wrong_size_of_the_guest(bochs):
    assert_fault(
        bochs("launch -guest_memory 2G -spr -omix mix.txt -- true"), "-guest_memory takes 256 to 65536"
    )


def test_a_crash_of_the_translator(translator):
    assert_fault(translator("on hsw processes wreck-engine"), "the translator crashed with signal 11")


def test_a_killed_launcher_takes_its_command_along(translator):
    run = translator(
        """launch -hsw -omix mix.txt -- sh -c 'echo $$ >draft; mv draft pid; exec sleep 200' & launcher=$!
        until [ -e pid ]; do sleep 0.1; done; test -e /proc/$(cat pid)/status || exit; kill -KILL $launcher
        for try in $(seq 100); do test -e /proc/$(cat pid) || exit 0; sleep 0.1; done; exit 1"""
    )
    assert (run.status, run.file("mix.txt")) == (0, None)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("./old", "./old is a 32-bit program"),
        ("processes be-traced", "is a debugger, or runs under one"),
        ("processes own-gs", "sets up its own GS segment"),
        ("processes read-gs", "runs the instruction mov on its own GS segment"),
    ],
)
def test_what_the_translator_cannot_do_ends_the_launch_even_if_the_command_goes_on(
    translator, command, words
):
    run = translator(
        f"""gcc -m32 -nostdlib -static -o old old.s; on hsw sh -c '({command}); sleep 200'""",
        files={"old.s": ".globl _start\n_start: mov $1, %eax; xor %ebx, %ebx; int $0x80\n"},
    )
    (line,) = run.file("unsupported.txt").splitlines()
    assert words in line
    assert (run.status, run.file("mix.txt"), run.file("emulator-error.txt")) == (125, None, None)


def test_counts_that_cannot_be_written_stop_the_launch(shell):
    run = shell("launch -spr -mix_disable_per_thread_stats 1 -omix missing/mix.txt -- touch ran")
    assert run.status == 125
    assert b"cannot write missing/mix.txt" in run.stderr
    assert run.file("ran") is None


def test_help_lists_the_chips_and_the_version_is_ours(shell):
    lines = shell("launch -help").stdout.decode().splitlines()
    flags = shell("tail -n +2 /opt/proofmatrix/bochs/chips.tsv | cut -f1").stdout.decode().split()
    assert "spr" in flags
    assert {line.split()[0] for line in lines if "Set chip-check" in line} >= {f"-{flag}" for flag in flags}
    version = {"bochs": "3.0", "translator": "1.0"}[shell.emulator]
    assert (
        shell("launch --version").stdout.decode()
        == f"proofmatrix-{shell.emulator} emulator.  Version:  {version}\n"
    )
