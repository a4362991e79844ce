"""What `init` makes of Rust packages, and that its suite notices a kernel that the compiler hides."""

import json
import re
import tomllib
from pathlib import PurePosixPath

import pytest

from orchestrator.axes.tier.scan.functions import function_named
from orchestrator.cli import main
from orchestrator.commands.init.rust_sources import kernels_of
from orchestrator.support.names import selects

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

    // inline(never)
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
    if std::arch::is_aarch64_feature_detected!("neon") {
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
when."tier=neoverse-n1".witness = "NEON in *::mask"
when."tier=hsw".witness = "AVX2\""""


def test_a_discarded_or_inlined_kernel_is_not_green(docker_project):
    project = docker_project
    for name, text in WORKSPACE.items():
        project.write(name, text)
    assert "#[inline(never)]" in project.call("init", expect=0)
    matrix = project.root / "matrix.toml"
    matrix.write_text(
        re.sub(r"(?m)^apt = .*", IMAGES, matrix.read_text().replace("cortex-a53", "neoverse-n1"))
    )
    project.run(expect=1)
    for slug in ("cargo-hsw", "cargo-neoverse-n1"):
        verdict, reason = project.verdict(slug)
        assert verdict == "failed" and "matches no kernel" in reason

    fixed = LIBRARY.replace('cfg!(target_feature = "avx2")', 'is_x86_feature_detected!("avx2")')
    project.write("crates/sum/src/lib.rs", fixed.replace("// inline(never)", "#[inline(never)]"))
    project.run()
    project.call("gate", expect=0)
    assert [case["name"] for case in project.record("cargo-hsw")["cases"]] == ["counts_in_its_own_folder"]
    required = [row for row in json.loads(project.call("coverage", "--json", expect=0)) if row["required"]]
    assert {row["function"] for row in required} == {"my_sum::x86::mask", "my_sum::arm::mask"}


RLIB, UNIT_TESTS = "target/**/release/libmy_sum.rlib", "target/**/release/deps/my_sum-*"


@pytest.mark.parametrize(
    ("files", "must_cover"),
    [
        (WORKSPACE, [RLIB]),
        (
            {"Cargo.toml": MANIFEST, "src/lib.rs": LIBRARY.replace("// inline(never)", "#[inline]")},
            [RLIB, UNIT_TESTS],
        ),
        (
            {"Cargo.toml": MANIFEST + "[lib]\nname = 'k'\npath = 'k/k.rs'", "k/k.rs": LIBRARY},
            ["target/**/release/libk.rlib"],
        ),
        ({"Cargo.toml": MANIFEST + "[lib]\ncrate-type = ['cdylib']", "src/lib.rs": LIBRARY}, None),
        ({"Cargo.toml": "not TOML", "src/lib.rs": LIBRARY}, None),
    ],
)
def test_the_files_that_hold_the_kernels(host_project, monkeypatch, files, must_cover):
    monkeypatch.chdir(host_project.root)
    for name, text in files.items():
        host_project.write(name, text)
    assert main(["init"]) == 0
    text = (host_project.root / "matrix.toml").read_text()
    assert tomllib.loads(text)["suite"]["cargo"].get("must_cover") == must_cover
    assert ("# Name your library" in text) == (must_cover is None)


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


def test_helpers_and_comments_are_no_kernels():
    source = """
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn load(at: *const u8) -> __m256i { _mm256_loadu_si256(at.cast()) }

// #[target_feature(enable = "avx2")] fn old() {}
#[target_feature(enable = "avx2, fma")]
/// Documentation may stand between attributes.
#[must_use]
pub(crate) unsafe fn dot<'a>(a: &'a [u8]) -> u32 {
    if a.is_empty() {
        return 0;
    }
    sum(load(a.as_ptr())) + scalar::dot(a)
}

#[target_feature(enable = "sse4.1")]
pub unsafe fn each<T>(a: &[T]) {}
"""
    found = kernels_of("k", PurePosixPath("src/lib.rs"), {PurePosixPath("src/simd/mod.rs"): source})
    assert [(kernel.glob, kernel.features, kernel.is_compiled_by_callers) for kernel in found] == [
        ("k::simd::dot", {"avx2", "fma"}, False),
        ("k::simd::each", {"sse4.1"}, True),
    ]


def marked(name, body="", features="avx2"):
    return f'#[target_feature(enable = "{features}")]\npub unsafe fn {name}() {{ {body} }}\n'


@pytest.fixture
def named(host_project, monkeypatch):
    """Return a function that runs `init` on a package, and gives the names in `must_run` by chip."""

    def run(files):
        monkeypatch.chdir(host_project.root)
        for name, text in {"Cargo.toml": MANIFEST, "src/lib.rs": "", **files}.items():
            host_project.write(name, text)
        assert main(["init"]) == 0
        rules = tomllib.loads((host_project.root / "matrix.toml").read_text())["suite"]["cargo"]["when"]
        return {selector: keys["must_run"][1:] for selector, keys in rules.items()}

    return run


@pytest.mark.parametrize(
    ("files", "names"),
    [
        # A method of a pointer and a recursive call do not make a kernel a helper.
        ({"src/lib.rs": marked("add", "a.as_ptr().add(8)") + marked("sum", "sum()")}, ["add", "sum"]),
        ({"src/avx.rs": marked("dot"), "src/avx2.rs": marked("dot")}, ["avx::dot", "avx2::dot"]),
        ({"src/f32/x.rs": marked("dot"), "src/f64/x.rs": marked("dot")}, ["f32::x::dot", "f64::x::dot"]),
        (
            {"src/lib.rs": f"mod a {{ const C: char = '{{'; }}\nmod b {{ // }}\n{marked('dot')}}}"},
            ["b::dot"],
        ),
        (
            {
                "src/lib.rs": f"{marked('dot')}mod tests {{\n{marked('check', 'dot()')}}}",
                "src/main.rs": marked("bench"),
                "src/bin/tool.rs": marked("bench"),
            },
            ["dot"],
        ),
    ],
)
def test_each_kernel_of_the_library_gets_its_own_name(named, files, names):
    assert sorted(named(files)["tier=hsw"]) == sorted(f"my_sum::{name}" for name in names)


@pytest.mark.parametrize(
    ("files", "spellings"),
    [
        (
            {"src/lib.rs": f"mod scalar {{\n}}\nimpl Wide {{\n{marked('dot')}}}"},
            ["my_sum::Wide::dot", "<my_sum::Wide>::dot", "<my_sum::Wide as my_sum::Dot>::dot"],
        ),
        ({"src/x.rs": f"cfg_if! {{ if #[cfg(a)] {{\n{marked('dot')}}} }}"}, ["my_sum::x::dot"]),
        ({"src/lib.rs": '#[path = "a/b.rs"]\nmod c;', "src/a/b.rs": marked("dot")}, ["my_sum::c::dot"]),
        ({"src/lib.rs": 'include!("b.rs");', "src/b.rs": marked("dot")}, ["my_sum::dot"]),
        ({"src/lib.rs": "#[no_mangle]\n" + marked("dot")}, ["dot"]),
    ],
)
def test_a_name_matches_the_symbol_that_rustc_gives(named, files, spellings):
    globs = named(files)["tier=hsw"]
    assert len(globs) == 1
    assert all(selects(globs, [spelling]) for spelling in spellings)
    assert not selects(globs, [spelling.replace("dot", "sparse_dot") for spelling in spellings])


def test_a_feature_of_two_architectures_goes_by_the_other_features(named):
    kernels = marked("x86", features="avx2,aes") + marked("arm", features="neon,aes")
    found = named({"src/lib.rs": f"use std::arch::aarch64::*;\n{kernels}"})
    assert found == {"tier=hsw": ["my_sum::x86"], "tier=cortex-a53": ["my_sum::arm"]}


def test_aes_alone_goes_by_the_intrinsics_of_the_function(named):
    x86 = marked("x86", "_mm_aesenc_si128(a, b)", features="aes")
    arm = marked("arm", "vaeseq_u8(a, b)", features="aes") + marked("sum", "__crc32b(a, b)", features="crc")
    found = named({"src/lib.rs": f"use std::arch::{{aarch64::*, x86_64::*}}; // avx2\n{x86}{arm}"})
    assert list(found.values()) == [["my_sum::x86"], ["my_sum::arm", "my_sum::sum"]]


@pytest.mark.parametrize(
    "symbol",
    [
        "<my_sum::{} as my_sum::Dot>::dot",
        "<my_sum::{}<T>>::dot",
        "my_sum::{}::dot",
        "my_sum::x::<impl my_sum::{}>::dot",
    ],
)
@pytest.mark.parametrize(
    "head", ["impl {}", "impl Dot for {}", "unsafe impl<T: Copy> Dot<T> for crate::{}<T>\nwhere T: Send,"]
)
def test_methods_of_one_name_do_not_stand_in_for_each_other(named, head, symbol):
    source = "".join(
        f"struct {name};\n{head.format(name)} {{\n{marked('dot')}}}\n" for name in ("Avx", "Avx2")
    )
    globs = named({"src/lib.rs": source})["tier=hsw"]
    matches = [[selects([glob], [symbol.format(name)]) for name in ("Avx", "Avx2")] for glob in globs]
    assert matches == [[True, False], [False, True]]


def test_types_of_one_name_are_told_apart_by_their_modules(named):
    source = f"pub struct Simd;\nimpl Dot for Simd {{\n{marked('dot')}}}"
    globs = named({"src/avx.rs": source, "src/avx2.rs": source})["tier=hsw"]
    assert [selects([glob], ["<my_sum::avx::Simd as my_sum::Dot>::dot"]) for glob in globs] == [True, False]


def test_the_name_of_a_generic_kernel_matches_rusts_newer_symbols():
    function = function_named("_RINvNtCs2J08fFJaJCJ_4vecs4simd4eachhEB4_")
    assert function.name == "vecs::simd::each::<u8>"
    assert function.matches("vecs::simd::each")
