"""One `build` and `run` for every architecture, and the build tools' own ways to cross-compile and test."""

import pytest

from tests.cross.conftest import PROGRAMS

MATRIX = """
[axes]
tier = ["hsw", "neoverse-v2", "rva23"]

[defaults]
inputs = ["kernels.c", "CMakeLists.txt", "meson.build", "rust/**", "go/**"]
apt = ["cargo", "cmake", "golang-go", "libstd-rust-dev:{arch}", "meson"]
witness = "SVE"

[suite.portable]
over = "tier"
apt = []
build = '$CC -O1 kernels.c -o "kernels-$MATRIX_ARCH"'
run = '"./kernels-$MATRIX_ARCH" add'
when."tier=hsw".witness = "AVX2"
when."tier=rva23".witness = "RVV"

[suite.cmake]
over = "tier"
only = "tier=neoverse-v2"
build = "cmake -S . -B build -G Ninja && cmake --build build"
run = "ctest --test-dir build -j2"
witness = "SVE >= 8"

[suite.unwrapped]
over = "tier"
only = "tier=neoverse-v2"
build = "cmake -S . -B build -G Ninja && cmake --build build"
run = "ctest --test-dir build"
wrap = false
witness = "SVE >= 8"

[suite.meson]
over = "tier"
only = "tier=neoverse-v2"
build = "meson setup build && meson compile -C build"
run = "meson test -C build"

[suite.cargo]
over = "tier"
only = "tier=neoverse-v2"
build = "cd rust && cargo test --offline --no-run"
run = "cd rust && cargo test --offline"

[suite.harness]
over = "tier"
only = "tier=neoverse-v2"
build = "cd rust && cargo test --offline --no-run"
run = "cd rust && cargo test --offline"
witness = "NEON"

# The same tests, optimised so that the HashMap's NEON is inlined into them.
[suite.inlined]
over = "tier"
only = "tier=neoverse-v2"
build = "cd rust && cargo test --offline --release --no-run"
run = "cd rust && cargo test --offline --release"
witness = "NEON"

[suite.stripped]
over = "tier"
only = "tier=neoverse-v2"
build = "cd rust && cargo test --offline --profile stripped --no-run"
run = "cd rust && cargo test --offline --profile stripped"
witness = "NEON"

[suite.named]
over = "tier"
only = "tier=neoverse-v2"
build = "cd rust && cargo test --offline --no-run"
run = "cd rust && cargo test --offline -- --include-ignored"
witness = "NEON in kernels::neon_kernel"

# Without our wrapper on PATH, the native go command starts the Arm test itself, from a goroutine's stack.
[suite.go]
over = "tier"
only = "tier=neoverse-v2"
run = "cd go && PATH=/usr/bin go test -v -vet=off"
witness = "SVE in *.kernel* >= 9"
"""
FILES = {
    "CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.25)
        project(kernels C)
        include(CheckCSourceRuns)
        check_c_source_runs("int main(void) { return 0; }" CAN_RUN)
        if(NOT CAN_RUN OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
          message(FATAL_ERROR "not set up for the chip")
        endif()
        add_executable(kernels kernels.c)
        target_compile_options(kernels PRIVATE -O1)
        enable_testing()
        add_test(NAME first COMMAND kernels add)
        add_test(NAME second COMMAND kernels add)
    """,
    "meson.build": """
        project('kernels', 'c')
        assert(host_machine.cpu_family() == 'aarch64')
        test('add', executable('kernels', 'kernels.c'), args: ['add'])
    """,
    "rust/Cargo.toml": """
        [package]
        name = "kernels"
        edition = "2021"

        [lib]
        doctest = false

        [profile.stripped]
        inherits = "release"
        strip = true
    """,
    "rust/build.rs": "fn main() {}",
    "rust/src/lib.rs": """
        #[test]
        fn adds() {
            unsafe { std::arch::asm!(".arch_extension sve", "add z0.s, z0.s, z0.s", out("v0") _) }
        }

        #[test]
        fn only_uses_a_hash_map() {
            let squares: std::collections::HashMap<_, _> = (0..99).map(|n| (n, n * n)).collect();
            assert_eq!(squares[&7], 49);
        }

        #[test]
        #[ignore]
        fn neon_kernel() {
            unsafe { std::arch::asm!("add v0.4s, v0.4s, v0.4s", out("v0") _) }
        }
    """,
    "go/go.mod": "module example.com/kernels\n\ngo 1.21\n",
    "go/kernel.go": "package kernels\n\nfunc kernel()\n",
    "go/kernel_arm64.s": """
        TEXT ·kernel(SB), 4, $0
            WORD $0x04a00000 // add z0.s, z0.s, z0.s
            RET
    """,
    "go/kernel_test.go": """
        package kernels

        import (
            "os"
            "os/exec"
            "testing"
        )

        func TestKernel(t *testing.T) { kernel() }

        func TestChildren(t *testing.T) {
            results := make(chan error)
            for i := 0; i < 8; i++ {
                go func() { results <- exec.Command(os.Args[0], "-test.run=TestKernel").Run() }()
            }
            for i := 0; i < 8; i++ {
                if err := <-results; err != nil {
                    t.Error(err)
                }
            }
        }
    """,
}
SLUGS = [
    *(f"portable-{chip}" for chip in ("hsw", "neoverse-v2", "rva23+vlen128")),
    *(f"{suite}-neoverse-v2" for suite in ("cmake", "unwrapped", "meson", "cargo", "named", "go")),
]


@pytest.fixture(scope="module")
def project(shared_docker_project):
    for name, text in {**FILES, "kernels.c": (PROGRAMS / "kernels.c").read_text()}.items():
        shared_docker_project.write(name, text)
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.start("run").communicate()
    return shared_docker_project


@pytest.mark.parametrize("slug", SLUGS)
def test_the_cell_builds_and_is_proven(project, slug):
    assert project.verdict(slug) == ("passed", "")


def test_a_go_programs_children_are_counted_exactly(project):
    (evidence,) = project.record("go-neoverse-v2")["evidence"]
    assert list(evidence["witnesses"].values()) == [9]


@pytest.mark.parametrize(
    ("suite", "hint"),
    [("harness", "NEON ran in "), ("inlined", "NEON ran in "), ("stripped", "strip = false")],
)
def test_rusts_own_library_does_not_prove_neon(project, suite, hint):
    verdict, reason = project.verdict(f"{suite}-neoverse-v2")
    assert verdict == "unproven"
    assert "that may be inlined from Rust's standard library" in reason
    assert 'witness = ["NEON in FUNCTION"]' in reason
    assert hint in reason
