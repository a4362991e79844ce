"""With `wrap = false`, the real ctest, Meson and Cargo run some tests on the chip and others natively."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.needs import require_program

pytestmark = pytest.mark.slow

ON_THE_CHIP = r"""
add_test(direct "$ENV{MATRIX_LAUNCHER}" true 1)
add_test(looked_up sh -c "exec \"$MATRIX_LAUNCHER\" \"$@\"" sh true 2)
add_test(in_a_script ./calls.sh)
add_test(script_that_execs ./execs.sh)
add_test(fixture cmake -E make_directory made)
"""
MESON = """
project('p')
test('launched', find_program('execs.sh'))
test('forgotten', find_program('true'))
"""


@pytest.fixture
def run(host_project, kit, mix_text):
    host_project.write("replay/mix.txt", mix_text(("TDPBUSD", "AMX_INT8", 5)))
    host_project.write("calls.sh", '#!/bin/sh\n"$MATRIX_LAUNCHER" true 3\nexit $?', mode=0o755)
    host_project.write("execs.sh", '#!/bin/sh\nexec "$MATRIX_LAUNCHER" true 4', mode=0o755)

    def cell(command, expect):
        keys = f"over = 'tier'\nengine = 'sde'\nwrap = false\nwitness = 'TDPBUSD'\nrun = '{command}'"
        host_project.matrix(f"axes.tier = 'spr'\n[suite.s]\n{keys}")
        host_project.run(expect=expect, env={"SDE_PATH": str(kit)})
        return host_project.record("s-spr")["evidence"][0]

    return cell


def test_every_way_of_reaching_the_launcher_counts_and_an_old_log_does_not(host_project, run):
    require_program("ctest", "cmake")
    host_project.write("CTestTestfile.cmake", ON_THE_CHIP)
    host_project.write("old/Testing/Temporary/LastTest.log", '1/1 Test: old\nCommand: "old"\nTest Passed.\n')
    assert run("ctest -j2", expect=0)["summary"] == "TDPBUSD 20 (4 launches)"


def test_ctests_native_tests_are_named(host_project, run):
    require_program("ctest", "cmake")
    tests = ON_THE_CHIP.replace("add_test(script_that_execs ./execs.sh)", "")
    host_project.write("CTestTestfile.cmake", f'{tests}add_test("same program" true 1)\nadd_test(b true)\n')
    evidence = run("ctest", expect=1)
    assert evidence["verdict"] == "unproven"
    assert evidence["reason"].startswith(
        "2 of 6 tests ran natively, and not on the chip: b and same program\n"
    )


def test_mesons_native_tests_are_named(host_project, run):
    require_program("meson", "meson")
    host_project.write("meson.build", MESON)
    host_project.write("execs.sh", '#!/bin/sh\ncd ..; "$MATRIX_LAUNCHER" true 4; exit $?', mode=0o755)
    reason = run("meson setup out && meson test -C out", expect=1)["reason"]
    assert reason.startswith("1 of 2 tests ran natively, and not on the chip: ")
    assert reason.partition("\n")[0].endswith("forgotten")


CRATE = """
/// ```
/// assert!(true);
/// ```
pub fn documented() {}
#[test]
fn unit() {}
"""


def test_cargos_native_programs_are_named(host_project, run):
    cargo = Path(require_program("cargo", "cargo"))
    host_project.write("Cargo.toml", '[package]\nname = "k"\nversion = "0.1.0"\nedition = "2021"')
    host_project.write("src/lib.rs", CRATE)
    host_project.write("tests/outer.rs", "#[test]\nfn outer() {}")
    host_project.write("tests/empty.rs", "")
    # rustup's `cargo` would seek its toolchain in the cell's HOME.
    root = subprocess.check_output([cargo.with_name("rustc"), "--print", "sysroot"], text=True).strip()
    host_project.write(
        "both.sh",
        f"""PATH={root}/bin:$PATH
        cargo test --offline --config "target.'cfg(all())'.runner='$MATRIX_LAUNCHER'" --lib
        cargo test --offline "$@"
        """,
    )
    assert run("sh -e both.sh --test empty", expect=0)["summary"] == "TDPBUSD 5 (1 launch)"
    reason = run("sh -e both.sh", expect=1)["reason"]
    assert re.match(r"Cargo ran outer-\w+ and the documentation tests natively", reason)
    assert run("sh -e both.sh -q --test empty", expect=0)["summary"] == "TDPBUSD 5 (1 launch)"
    assert "1 of the test programs" in run("sh -e both.sh -q --test outer", expect=1)["reason"]
    assert "1 of the test programs" in run("sh -e both.sh --test outer 2>/dev/null", expect=1)["reason"]
