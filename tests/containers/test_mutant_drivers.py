"""With the suites that `init` writes for Go and Cargo, a mutant meets the right test first, and stops early.

Each suite has traps, which notice a mutant by the launcher's options and so show that they ran.
"""

import re

from tests.starter.test_cargo import IMAGES, MANIFEST

GO_KERNEL = """
TEXT ·mask(SB), 4, $0-12
	MOVQ bytes+0(FP), AX
	VMOVDQU (AX), Y0
	VPMOVMSKB Y0, AX
	VZEROUPPER
	MOVL AX, ret+8(FP)
	RET
"""
GO_TRAPS = """
import ("os"; "path/filepath"; "strings"; "testing"; "time")

var _ = time.Second

func given(option string) bool {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		words, _ := os.ReadFile(path)
		if strings.Contains(string(words), "\\x00"+option+"\\x00") { return true }
	}
	return false
}
func isSet(trap string) bool { return os.Getenv("MATRIX_TRAP") == trap && given("-mutant") }
"""
GO_TESTS = """
func TestEarly(t *testing.T) { if isSet("early") { t.Fail() } }
func TestWeak(t *testing.T) { if os.Getenv("MATRIX_TRAP") == "late" { mask(&[32]byte{}) } }
func TestMask(t *testing.T) {
	t.Run("1+1 bits", func(t *testing.T) { if mask(&[32]byte{128, 128}) != 3 { t.Fail() } })
}
func TestSlow(t *testing.T) { if !given("-test_lines") { time.Sleep(2 * time.Second) } }
"""
GO_LATE = 'func TestLate(t *testing.T) { if isSet("late") { os.Remove("/project/report.json") } }'
GO = {
    "go.mod": "module k\ngo 1.22\n",
    "a/k.go": "package a\nfunc mask(bytes *[32]byte) uint32",
    "a/k_amd64.s": GO_KERNEL,
    "a/k_test.go": f"package a{GO_TRAPS}{GO_TESTS}{GO_LATE}",
    "b/k_test.go": f"package b{GO_TRAPS}{GO_LATE}",
}
RUST_TRAPS = """
fn given(option: &str) -> bool {
    std::fs::read_dir("/proc").unwrap().any(|entry| {
        let words = std::fs::read(entry.unwrap().path().join("cmdline")).unwrap_or_default();
        words.split(|byte| *byte == 0).any(|word| word == option.as_bytes())
    })
}
fn is(trap: &str) -> bool { std::env::var("MATRIX_TRAP").unwrap() == trap }
#[test] fn z_late() { if is("late") && given("-mutant") { std::fs::remove_file("report.txt").unwrap() } }
"""
RUST_TESTS = """
#[cfg(target_arch = "x86_64")] #[inline(never)] #[target_feature(enable = "avx2")]
pub unsafe fn mask(bytes: &[u8; 32]) -> u32 {
    use std::arch::x86_64::*;
    _mm256_movemask_epi8(_mm256_loadu_si256(bytes.as_ptr().cast())).count_ones()
}
#[cfg(target_arch = "aarch64")] #[inline(never)]
pub unsafe fn mask(bytes: &[u8; 32]) -> u32 {
    use std::arch::aarch64::*;
    2 * u32::from(vaddvq_u8(vshrq_n_u8::<7>(vld1q_u8(bytes.as_ptr()))))
}
use std::hint::black_box;
#[test] fn a_early() { assert!(!(is("early") && given("-mutant"))) }
#[test] fn b_weak() { if is("late") { black_box(unsafe { mask(black_box(&[0; 32])) }); } }
#[test] fn c_mask() { assert_eq!(unsafe { mask(black_box(&[200; 32])) }, 32) }
#[test] fn d_slow() {
    std::thread::sleep(std::time::Duration::from_millis(if given("-test_lines") { 500 } else { 2000 }))
}
"""
CARGO = {"Cargo.toml": MANIFEST, "src/lib.rs": RUST_TRAPS + RUST_TESTS, "tests/other.rs": RUST_TRAPS}
KEYS = """
over = ["tier", "trap"]
build_per = []
must_catch = ["*mask"]
when."trap=late".env.RUST_TEST_THREADS = "1"
"""


def value_mutant(project, files, keys, cell):
    for name, text in files.items():
        project.write(name, text)
    if not (matrix := project.root / "matrix.toml").exists():
        project.call("init", expect=0)
        text = re.sub(
            r"(?m)^tier = .*", 'tier = ["hsw", "neoverse-n1"]\ntrap = ["early", "late"]', matrix.read_text()
        )
        matrix.write_text(re.sub(r"(?m)^apt = .*", keys, text).replace('over = ["tier"]', KEYS))
    # Alone, so that no other cell's catch spares this one its mutant.
    project.run(",".join(f"{axis}={value}" for axis, value in cell.items()))
    (folder,) = project.results.glob("cells/*-{tier}-{trap}".format(**cell))
    units = project.record(folder.name)["evidence"][0]["coverage"]["units"]
    (mutant,) = [each for unit in units for each in unit.get("mutants", ()) if each["kind"] == "value"]
    return mutant


def test_go(docker_project):
    keys = 'apt = ["golang-go"]\nwitness = []'
    early = value_mutant(docker_project, GO, keys, {"tier": "hsw", "trap": "early"})
    assert (early["fate"], early["reached_by"]) == ("caught", ["TestMask/1+1_bits"])
    assert "TestMask" in early["case"]
    late = value_mutant(docker_project, GO, keys, {"tier": "hsw", "trap": "late"})
    assert (late["fate"], late["reached_by"]) == ("caught", ["TestWeak"])
    assert "TestMask" in late["case"]


def test_cargo(docker_project):
    for tier, trap, first in (
        ("hsw", "early", "c_mask"),
        ("hsw", "late", "b_weak"),
        ("neoverse-n1", "early", "c_mask"),
    ):
        mutant = value_mutant(docker_project, CARGO, IMAGES, {"tier": tier, "trap": trap})
        assert (mutant["fate"], mutant["reached_by"]) == ("caught", [first])
        assert mutant["case"].endswith("c_mask")
