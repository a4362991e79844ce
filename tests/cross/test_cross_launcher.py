"""The launcher and its counter, with programs whose counts are known."""

import re
from dataclasses import dataclass

import pytest

#: For each architecture: a chip with the marked instruction of counted.c, one without it, and its mnemonic.
CHIPS = {"arm64": ("neoverse-n1", "cortex-a53", "SDOT"), "riscv64": ("rva23+vlen128", "rv64gc", "CPOPW")}
#: Each command, how often it runs the marked instruction, and its status.
EXACT = {
    "./counted threads": (4_001_000, 0),
    "./counted fork": (3000, 0),
    "./counted orphan": (2000, 0),
    "./counted exec": (2000, 0),
    "./counted fexecve": (2000, 0),
    "./counted spawn": (2000, 0),
    "./counted system": (2000, 0),
    "./counted generated": (1001, 0),
    "./counted segv": (1001, 139),
    "./counted recovered": (1005, 0),
    "./counted term": (0, 143),
    "./drive ./counted term": (1000, 15),
    "./static": (1000, 0),
    "env -i ./counted": (1000, 0),
    "env QEMU_VERSION=1 QEMU_CPU=none ./counted": (1000, 0),
    "sh -c './counted & ./counted | ./counted; wait'": (3000, 0),
    "sh -c './counted wait >said & until [ -s said ]; do sleep 0.05; done'": (0, 0),
    "sh -c 'cp counted gone; ./gone; rm gone'": (1000, 0),
    "$launch -$chip -- ./counted": (1000, 0),
    "./script one 'two words'": (1000, 0),
    "./counted arguments '' '-x y'": (1000, 0),
    "./counted googletest": (1000, 0),
    "./counted pytest": (1000, 0),
    "./missing": (0, 127),
}
KILLED = "./drive ./counted kill"
ON_THE_LESSER_CHIP = ["./counted", "./counted handled", "./counted quiet"]
SCRIPT = """
$CC -O1 counted.c -o counted && $CC -O1 -static counted.c -o static
printf '#!./counted  arguments \\n' >script; chmod +x script
printf '#!/usr/bin/perl\\nexit system @ARGV' >drive; chmod +x drive
show() { echo "status $?"; cat out/mix.txt out/code.tsv out/*-error.txt 2>/dev/null; ls -R out; rm -r out; }
try() { mkdir out; $launch -$chip -mix -omix out/mix.txt -- "$@"; show; }
"""
SIGNALLED = """
echo '== signalled'; mkdir out; rm said
$launch -$chip -omix out/mix.txt -- ./counted wait >said & until [ -s said ]; do sleep 0.05; done
kill $!; wait $!; show
echo '== beside a job'; mkdir out
timeout 60 sh -c 'sleep 600 & exec "$@"' sh $launch -$chip -omix out/mix.txt -- ./counted; show
"""


@dataclass
class Launched:
    text: str
    mark: str

    @property
    def status(self):
        return int(re.search(r"status (\d+)$", self.text, re.MULTILINE)[1])

    @property
    def marks(self):
        """The count of the marked instruction, once the histogram and both kinds of row agree on it."""
        in_histogram = sum(map(int, re.findall(rf"^{self.mark} +(\d+)$", self.text, re.MULTILINE)))
        assert in_histogram == sum(int(row[3]) for row in self.rows("total") if row[1] == self.mark)
        assert in_histogram == sum(int(row[4]) for row in self.rows("site") if row[2] == self.mark)
        return in_histogram

    def rows(self, kind):
        return [line.split("\t")[1:] for line in self.text.splitlines() if line.startswith(f"{kind}\t")]


@pytest.fixture(scope="module", params=CHIPS)
def launched(request, machine_of):
    chip, lesser, mark = CHIPS[request.param]
    lines = [SCRIPT, f"chip={chip}"]
    lines += [f"cat <<'END'\n== {command}\nEND\ntry {command}" for command in [*EXACT, KILLED]]
    lines += [SIGNALLED, f"chip={lesser}"]
    lines += [f"echo '== lesser {command}'; try {command}" for command in ON_THE_LESSER_CHIP]
    lines += ["echo '== unknown chip'; chip=z80; try true"]
    sections = machine_of(request.param).sections("\n".join(lines))
    return {name: Launched(text, mark) for name, text in sections.items()}


@pytest.mark.parametrize("command", EXACT)
def test_counts_are_exact(launched, command):
    launch = launched[command]
    assert (launch.marks, launch.status) == EXACT[command], launch.text[:2000]
    assert launch.rows("end") == [["exact"]]
    assert len(launch.rows("crash")) == (command == "./counted segv")


def test_a_killed_process_leaves_lower_bounds(launched):
    launch = launched[KILLED]
    assert (launch.marks, launch.status, launch.rows("end")) == (1000, 9, [["lower-bound"]])


def test_a_signal_to_the_launcher_reaches_the_command(launched):
    launch = launched["signalled"]
    assert (launch.marks, launch.status, len(launch.rows("killed"))) == (0, 143, 1)
    assert [row[3] for row in launch.rows("unfinished") if row[1] == launch.mark] == ["1000"]


def test_the_launcher_does_not_wait_for_its_callers_background_job(launched):
    assert (launched["beside a job"].marks, launched["beside a job"].status) == (1000, 0)


def test_arguments_arrive_as_the_kernel_would_give_them(launched):
    assert "<./counted><arguments><><-x y>" in launched["./counted arguments '' '-x y'"].text
    assert "<./counted><arguments><./script><one><two words>" in launched["./script one 'two words'"].text


def test_a_program_that_is_deleted_at_once_is_still_kept(launched):
    files = launched["sh -c 'cp counted gone; ./gone; rm gone'"].rows("file")
    assert [bool(kept) for _, path, kept, _ in files if path.endswith("/gone")] == [True]


def test_code_that_is_written_at_run_time_is_its_own_file(launched):
    launch = launched["./counted generated"]
    (generated,) = [row[0] for row in launch.rows("file") if row[1] == "<generated>"]
    assert [row[4] for row in launch.rows("site") if row[0] == generated] == ["1"]


@pytest.mark.parametrize(
    ("driver", "name"), [("googletest", "Dot.Products"), ("pytest", "test_dot.py::test_it[a b]")]
)
def test_a_site_names_the_test_that_first_reached_it(launched, driver, name):
    launch = launched[f"./counted {driver}"]
    tests = dict(launch.rows("test"))
    assert [tests[row[6]] for row in launch.rows("site") if row[2] == launch.mark] == [name]


def test_a_segmentation_fault_gives_the_address(launched):
    ((_, signal, _, _, _, mnemonic, address, *_),) = launched["./counted segv"].rows("crash")
    assert (signal, address) == ("11", "8")
    assert mnemonic in ("LDR", "LD")


@pytest.mark.parametrize(("command", "status"), [("./counted", 132), ("./counted handled", 2)])
def test_an_illegal_instruction_is_named_even_where_a_handler_turns_it_into_a_status(
    launched, command, status
):
    launch = launched[f"lesser {command}"]
    assert (launch.marks, launch.status) == (0, status)
    assert [row[5] for row in launch.rows("crash")] == [launch.mark]
    assert re.search(rf"SDE-ERROR: .* {launch.mark} ", launch.text)


def test_a_probe_that_exits_from_its_handler_has_not_crashed(launched):
    launch = launched["lesser ./counted quiet"]
    assert (launch.marks, launch.status, launch.rows("crash")) == (0, 4, [])


def test_an_unknown_chip_is_the_emulators_error_and_leaves_no_histogram(launched):
    launch = launched["unknown chip"]
    assert launch.status == 125
    assert "emulator-error.txt" in launch.text
    assert "mix.txt" not in launch.text
