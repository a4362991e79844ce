"""Intel SDE as the engine. The kit cannot be had without its licence, so a script stands in for it."""

import gzip
import hashlib
import tarfile

import pytest

ILLEGAL = "TID 0 SDE-ERROR: Executed instruction not valid for specified chip (SKYLAKE): 0x40118c rdpid rax"
HEADER = "# Mix output version 10\n# Intel(R) SDE version: 9.58.0 external\n"
AMX = ("TDPBUSD", "AMX_INT8", 5)


@pytest.fixture
def tarball(kit, tmp_path):
    with tarfile.open(tmp_path / "kit.tar.xz", "w:xz") as packed:
        packed.add(kit, kit.name)
    return tmp_path / "kit.tar.xz"


@pytest.fixture
def cell(kit, mix_text):
    def run(project, keys="witness = 'TDPBUSD'", *, expect, chip="spr", command="true", path=kit):
        if not (project.root / "replay").exists():
            project.write("replay/mix.txt", mix_text(AMX))
        if chip != "dmr":
            keys += "\nengine = 'sde'"
        project.matrix(f"axes.tier = ['{chip}']\n[suite.s]\nover = 'tier'\nrun = '''{command}'''\n{keys}")
        output = project.run(expect=expect, env={"SDE_PATH": str(path)})
        return output if expect == 2 else project.junit()[f"s({chip})"]

    return run


def test_children_are_summed_and_the_report_names_the_engine(any_project, cell, tarball, mix_text):
    any_project.write("replay/mix.txt", HEADER)
    any_project.write("replay/mix.txt.71", mix_text(AMX))
    any_project.write("replay/mix.72.txt", mix_text(AMX))
    sha256 = hashlib.sha256(tarball.read_bytes()).hexdigest()
    keys = f"witness = 'TDPBUSD >= 10'\nsde_version = '>=9.58'\nsde_sha256 = '{sha256}'"
    found = cell(any_project, keys, chip="dmr", path=tarball, expect=0)
    assert found.items() >= {"witness.TDPBUSD": "10", "engine": "sde", "engine_version": "9.58.0"}.items()
    assert any_project.log("s-dmr").startswith("sde64 -dmr -mix -omix /")


def test_a_real_histogram_without_the_witness_is_unproven(host_project, cell, shared_data):
    for name, expect in (("avx512", 0), ("avx-only", 1)):
        real = gzip.decompress((shared_data / f"mix/9.14-linux-iform-skx-{name}.txt.gz").read_bytes())
        host_project.write("replay/mix.txt", real.decode().replace("/home/", "/tmp/"))
        found = cell(host_project, "witness = 'AVX512F'", chip="skx", expect=expect)
    assert found.items() >= {"verdict": "unproven", "witness.AVX512F": "0"}.items()


@pytest.mark.parametrize("rest", ["# $dynamic-counts\nADD 1\n", "# $global-dynamic-counts\nADD 1\n"])
def test_one_cut_off_child_spoils_the_counts(host_project, cell, mix_text, rest):
    host_project.write("replay/mix.txt", mix_text(AMX))
    host_project.write("replay/mix.txt.71", HEADER + rest)
    assert "mix.txt.71" in cell(host_project, expect=3)["reason"]


def test_a_zero_cannot_be_proven_since_a_process_may_have_left_no_counts(host_project, cell):
    found = cell(host_project, "witness = ['TDPBUSD', 'AVX2 == 0']", expect=1)
    assert found["verdict"] == "unproven"
    assert "`AVX2 == 0` cannot be proven" in found["reason"]
    assert 'remove engine = "sde"' in found["reason"]
    assert cell(host_project, expect=0)["verdict"] == "passed"


def test_no_counts_at_all_is_never_green(host_project, cell):
    host_project.write("replay/mix.txt", HEADER)
    assert cell(host_project, "witness = []", expect=3)["verdict"] == "error"


@pytest.mark.parametrize(
    ("command", "expect", "words"),
    [
        (f'echo "{ILLEGAL}" >&2', 1, "illegal instruction RDPID"),
        (f'mkdir sub; echo "{ILLEGAL}" > sub/sde-error.txt', 1, "illegal instruction RDPID"),
        ('echo "E: Attach to pid 2697 failed."', 3, "SYS_PTRACE"),
        (r'printf "A: vm.cpp: assertion failed\n\n## STACK TRACE\n"', 3, "SDE crashed: vm.cpp"),
        (f'echo "{ILLEGAL}" > "$(mktemp -d)/sde-error.txt"', 1, "illegal instruction RDPID"),
        ('echo "CPU does not support x86-64-v4, falling back"; exit 1', 1, "status 1"),
    ],
)
def test_failures_are_known_by_their_text(host_project, cell, command, expect, words):
    assert words in cell(host_project, command=command, expect=expect)["reason"]


def test_an_error_file_of_an_earlier_run_is_not_this_runs(host_project, cell):
    host_project.write("sde-error.txt", ILLEGAL)
    assert cell(host_project, expect=0)["verdict"] == "passed"


@pytest.mark.parametrize(
    ("keys", "chip", "words"),
    [
        ("sde_version = '>=10.5'", "spr", "the kit is Intel SDE 9.58.0"),
        ("", "srf", "has no -srf"),
        (f"sde_sha256 = '{'0' * 64}'", "spr", "is a folder"),
    ],
)
def test_a_kit_that_will_not_do_is_unavailable_and_runs_nothing(host_project, cell, keys, chip, words):
    assert words in cell(host_project, keys, chip=chip, expect=4)["reason"]
    assert not (host_project.results / f"cells/s-{chip}/log.txt").exists()


def test_a_kit_that_cannot_attach_is_our_error(host_project, cell, kit):
    (kit / "on-start").write_text("E: Attach to pid 1 failed.\n")
    assert "ptrace" in cell(host_project, expect=3)["reason"]


def test_a_libc_that_is_too_new_for_the_chip_is_unavailable(host_project, cell, kit):
    (kit / "on-start").write_text("Fatal glibc error: CPU does not support x86-64-v3\n")
    assert "needs x86-64-v3" in cell(host_project, expect=4)["reason"]


def test_must_cover_does_not_pass_over_a_link_that_leaves(host_project, cell):
    command = "cp /bin/sh a.so; ln -s /bin/sh b.so"
    found = cell(host_project, "witness = []\nmust_cover = '*.so'", command=command, expect=1)
    assert "b.so is a link" in found["reason"]


def test_sde_without_a_kit_says_how_to_get_one(host_project, cell):
    assert "set SDE_PATH" in cell(host_project, path="", expect=4)["reason"]


def test_a_wrong_kit_never_falls_back(host_project, cell, tarball, tmp_path):
    assert "does not exist" in cell(host_project, path=tmp_path / "absent", expect=2)
    assert "holds no sde64" in cell(host_project, path=host_project.root, expect=2)
    assert "cannot unpack" in cell(host_project, path=host_project.root / "matrix.toml", expect=2)
    assert "but sde_sha256 is" in cell(host_project, f"sde_sha256 = '{'0' * 64}'", path=tarball, expect=2)


def test_the_oldest_chips_check_only_the_program(host_project, cell, mix_text):
    host_project.write("replay/mix.txt", mix_text(("PTEST", "SSE4", 1)))
    cell(host_project, "witness = 'SSE4'", chip="pnr", expect=0)
    assert "-pnr -chip_check_exe_only" in host_project.log("s-pnr")


def function(name, image, *rows):
    where = f"  IMG: {image}" if image else ""
    return [f"# $dynamic-counts-for-function: {name}{where} at [0x401280, 0x40135e)   1.3%", "#", *rows]


@pytest.fixture
def by_function(host_project, mix_text):
    """SDE lists each function under its thread and again in the sum, and leaves the quiet ones out."""
    listed = [
        *function(
            "void mm::tile<8, float>(float*) (.isra.0)", "/tmp/libmm.so", "*isa-set-AMX_INT8 5", "TDPBUSD 5"
        ),
        *function("__memmove_evex", "/lib64/libc.so.6", "*isa-set-AVX512F_512 900", "VMOVDQU64_ZMM_MEM 900"),
        *function("runtime.memmove", "/opt/go.test", "*isa-set-AVX 4", "VMOVDQU 4"),
        *function("NO_image_information", "", "*isa-set-AMX_BF16 2", "TDPBF16PS 2"),
        "# END_PER_FUNCTION_STATS",
    ]
    rows = [AMX, ("VMOVDQU64", "AVX512F_512", 900), ("TDPBF16PS", "AMX_BF16", 2), ("VPADDD", "AVX2", 3)]
    rows.append(("VMOVDQU", "AVX", 4))
    first, second, rest = mix_text(*rows).split("\n", 2)
    text = "\n".join([first, second, *listed, "#GLOBAL FUNCTION TOTALS", *listed, rest])
    host_project.write("replay/mix.txt", text)


def test_functions_and_files_are_read_from_the_sum_of_the_threads(host_project, cell, by_function):
    witnesses = "['AMX_INT8 in mm::tile<8, float>', 'TDPBUSD in mm::*', 'AMX_BF16', 'AVX2']"
    cell(host_project, f"witness = {witnesses}\nmust_cover = []", expect=0)
    assert host_project.record("s-spr")["evidence"][0]["summary"] == (
        "AMX_INT8 in mm::tile<8, float> 5, TDPBUSD in mm::* 5, AMX_BF16 2, AVX2 3 "
        "from libmm.so and generated code"
    )


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("witness = 'AVX512F_512'", "apart from 900 in libc.so.6 (the C library)"),
        ("witness = 'AVX2'\ncode = '/tmp/libmm.so'", "does not say in which file or function 3 of them ran"),
        ("witness = 'AVX'\ncode = '/opt/go.test'", "apart from 4 in go.test (Go's runtime"),
        ("witness = ['TDPBUSD', 'AVX2 in mm::* == 0']", "`AVX2 in mm::* == 0` cannot be proven"),
    ],
)
def test_what_sde_does_not_place_in_our_code_proves_nothing(host_project, cell, by_function, keys, words):
    assert words in cell(host_project, keys, expect=1)["reason"]


@pytest.mark.parametrize(
    ("witness", "words"),
    [
        ("AMX_BF16", "apart from 2 in generated code (Java)"),
        ("AVX2", "3 of them ran, and they may be Java's"),
    ],
)
def test_the_code_that_a_jvm_generates_is_not_the_users(host_project, cell, by_function, witness, words):
    """The JVM is in SDE's table of loaded files, even where none of its functions is busy enough to list."""
    first, second, rest = (host_project.root / "replay/mix.txt").read_text().split("\n", 2)
    jvm = "/usr/lib/jvm/java-21/lib/server/libjvm.so      7f5d0b5d9000  7f5d0c606407"
    table = ["# EMIT_IMAGE_ADDRESSES", jvm, "# END_IMAGE_ADDRESSES"]
    host_project.write("replay/mix.txt", "\n".join([first, second, *table, rest]))
    assert words in cell(host_project, f"witness = ['TDPBUSD', '{witness}']", expect=1)["reason"]


def test_a_real_histogram_names_its_kernel(host_project, cell, shared_data):
    real = gzip.decompress((shared_data / "mix/9.14-linux-iform-skx-avx512.txt.gz").read_bytes())
    host_project.write("replay/mix.txt", real.decode().replace("/home/", "/tmp/"))
    found = cell(host_project, "witness = 'AVX512F_512 in scale_shift'", chip="skx", expect=0)
    assert found["witness.AVX512F_512 in scale_shift"] == "1942"
