"""What `init` makes of Rust packages, and that its suite notices a kernel that the compiler hides."""

import json
import re
import tomllib

import pytest

from orchestrator.axes.tier.scan.functions import function_named
from orchestrator.cli import main

MANIFEST = '[package]\nname = "my-sum"\nversion = "0.1.0"\nedition = "2021"\n'
LIBRARY = """
#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    #[target_feature(enable = "avx2")]
    pub unsafe fn mask(bytes: &[u8; 32]) -> u32 {
        _mm256_movemask_epi8(_mm256_loadu_si256(bytes.as_ptr().cast())).count_ones()
    }
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    #[target_feature(enable = "neon")]
    pub unsafe fn mask(bytes: &[u8; 32]) -> u32 {
        let halves = vld1q_u8_x2(bytes.as_ptr());
        vaddvq_u8(vaddq_u8(vshrq_n_u8::<7>(halves.0), vshrq_n_u8::<7>(halves.1))).into()
    }
}

#[inline(never)]
pub fn mask(bytes: &[u8; 32]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if cfg!(target_feature = "avx2") {
        return unsafe { x86::mask(bytes) };
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") && std::hint::black_box(false) {
        return unsafe { arm::mask(bytes) };
    }
    bytes.iter().filter(|byte| std::hint::black_box(**byte) > 127).count() as u32
}

#[test]
fn counts_in_its_own_folder() {
    assert!(std::path::Path::new("src/lib.rs").exists());
    assert_eq!(mask(std::hint::black_box(&[200; 32])), 32);
}
"""
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nexclude = ["crates/old"]\nresolver = "2"\n'
    '[profile.release]\nlto = "fat"\nstrip = true\n',
    "crates/sum/Cargo.toml": MANIFEST,
    "crates/sum/src/lib.rs": LIBRARY,
    "crates/old/Cargo.toml": "package.name = 'old'",
    "crates/old/src/lib.rs": "use std::arch::asm;",
}
# These are the images of test_dead_kernel.py and of tests/cross, so that no other need be made.
IMAGES = """apt = ["ca-certificates", "cargo"]
when."tier=neoverse-n1".apt = ["cargo", "cmake", "golang-go", "libstd-rust-dev:{arch}", "meson"]
witness = []"""


def test_a_discarded_or_inlined_kernel_is_not_green(docker_project):
    project = docker_project
    for name, text in WORKSPACE.items():
        project.write(name, text)
    project.call("init", expect=0)
    matrix = project.root / "matrix.toml"
    matrix.write_text(
        re.sub(r"(?m)^apt = .*", IMAGES, matrix.read_text().replace("cortex-a53", "neoverse-n1"))
    )
    project.run()
    dead = json.loads(project.call("gate", "--json", expect=1))["uncovered"]["cargo"]
    assert {"my_sum::x86::mask", "my_sum::arm::mask"} <= set(dead)

    fixed = LIBRARY.replace('cfg!(target_feature = "avx2")', 'is_x86_feature_detected!("avx2")')
    project.write("crates/sum/src/lib.rs", fixed.replace("black_box(false)", "black_box(true)"))
    project.run()
    project.call("learn", "cargo", expect=0)
    project.call("gate", expect=0)
    assert [case["name"] for case in project.record("cargo-hsw")["cases"]] == ["counts_in_its_own_folder"]
    rows = json.loads(project.call("coverage", "--json", expect=0))
    assert {row["function"] for row in rows if row["passed_in"]} >= {"my_sum::x86::mask", "my_sum::arm::mask"}


@pytest.mark.parametrize(
    ("config", "table"),
    [
        ("", "build"),
        ("build.rustflags = ['-Copt-level=2']", "build"),
        ("target.x86_64-unknown-linux-gnu.rustflags = ['-Copt-level=2']", "target.'cfg(all())'"),
    ],
)
def test_the_flag_that_keeps_dead_code_adds_to_the_projects_own(host_project, monkeypatch, config, table):
    monkeypatch.chdir(host_project.root)
    host_project.write("Cargo.toml", MANIFEST)
    host_project.write(".cargo/config.toml", config)
    assert main(["init"]) == 0
    suite = tomllib.loads((host_project.root / "matrix.toml").read_text())["suite"]["cargo"]
    assert all(f"{table}.rustflags=['-Clink-dead-code']" in suite[key] for key in ("build", "run"))


@pytest.mark.parametrize(
    ("manifest", "library", "toolchain"),
    [
        (MANIFEST + 'rust-version = "1.85.1"', LIBRARY, ["cargo", "libstd-rust-dev:{arch}"]),
        (MANIFEST + "rust-version.workspace = true", LIBRARY, ["cargo", "libstd-rust-dev:{arch}"]),
        (MANIFEST + 'rust-version = "1.100"', LIBRARY, ["cargo-web", "libstd-rust-web-dev:{arch}"]),
        (MANIFEST, LIBRARY.replace("avx2", "avx512bw"), ["cargo-web", "libstd-rust-web-dev:{arch}"]),
    ],
)
def test_the_toolchain_is_new_enough(host_project, monkeypatch, manifest, library, toolchain):
    monkeypatch.chdir(host_project.root)
    host_project.write("Cargo.toml", manifest)
    host_project.write("src/lib.rs", library)
    assert main(["init"]) == 0
    suite = tomllib.loads((host_project.root / "matrix.toml").read_text())["suite"]["cargo"]
    assert suite["apt"] == ["ca-certificates", *toolchain]


def test_the_name_of_a_generic_kernel_matches_rusts_newer_symbols():
    function = function_named("_RINvNtCs2J08fFJaJCJ_4vecs4simd4eachhEB4_")
    assert function.name == "vecs::simd::each::<u8>"
    assert function.matches("vecs::simd::each")
