"""Judging counts by file and function. The rows are written here, and the files that they name are real."""

import shutil
import subprocess
from dataclasses import replace

import pytest
from elftools.elf.elffile import ELFFile

from orchestrator.axes.tier.cross.building import SYSROOT
from orchestrator.matrix import witnesses
from orchestrator.model import Outcome, Verdict
from orchestrator.support.cache import cache_root
from tests.needs import require_program

SOURCE = """int hash_wide(int x) { return x + 1; }
int hash_tail(int x) { return x + 2; }
int other(void) { return 3; }
"""
OURS, LIBC = "/project/build/libhash.so", "/usr/lib/x86_64-linux-gnu/libc.so.6"
WIDE = (OURS, "hash_wide", "VPADDD", "AVX512F_512", 1000)
NARROW = (OURS, "other", "VPADDD", "AVX512F_128N", 7)
MEMCPY = (LIBC, "other", "VMOVDQU64", "AVX512F_512", 90000)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A shared library, and the position of each function in it."""
    path = tmp_path_factory.mktemp("library") / "libhash.so"
    path.with_name("hash.c").write_text(SOURCE)
    compiler = require_program("gcc", "gcc", "libc6-dev")
    subprocess.run([compiler, "-g", "-shared", "-fPIC", "hash.c", "-o", path], cwd=path.parent, check=True)
    with path.open("rb") as file:
        elf = ELFFile(file)
        symbols = [
            s for s in elf.get_section_by_name(".symtab").iter_symbols() if s.name in SOURCE and s.name
        ]
        return path, {symbol.name: next(elf.address_offsets(symbol["st_value"])) for symbol in symbols}


@pytest.fixture
def launch(tmp_path, library, mix_text):
    """Leave what one launch would, from rows of a file, a function, a mnemonic, a set and a count."""

    def leave(*sites, more="", end="end\texact\n", program="./t"):
        folder = tmp_path / "evidence" / "tier" / str(len(list(tmp_path.glob("evidence/tier/[0-9]*"))))
        folder.mkdir(parents=True)
        (folder.parent / "kept").mkdir(exist_ok=True)
        shutil.copy(library[0], folder.parent / "kept" / "copy.elf")
        ids = {path: number for number, path in enumerate(dict.fromkeys(site[0] for site in sites))}
        rows = [("format", 1), ("process", 0, program)]
        rows += [("file", ids[path], path, "" if path[0] == "<" else "../kept/copy.elf", "") for path in ids]
        for path, function, *counted in sites:
            rows.append(("total", ids[path], *counted))
            if function:
                rows.append(("site", ids[path], f"{library[1][function]:x}", *counted, 0, -1))
        text = "".join("\t".join(map(str, row)) + "\n" for row in rows)
        (folder / "code.tsv").write_text(text + more + end)
        (folder / "mix.txt").write_text(mix_text(*(site[2:] for site in sites)))
        return folder

    return leave


@pytest.fixture
def planned(axis, make_cell, bare_plan, container):
    def plan(*texts, env=None, run="./t", chip="skx", **options):
        cell = make_cell(chip, [w.readings["tier"] for w in witnesses.parse(list(texts))], run=run, **options)
        return cell, axis.plan(cell, replace(bare_plan, env=env or {}, run=run), container)

    return plan


@pytest.fixture
def outcome(tmp_path):
    return Outcome(status=0, log=tmp_path / "log", files=tmp_path / "files", evidence=tmp_path / "evidence")


@pytest.fixture
def judge(axis, planned, outcome):
    return lambda *texts, status=0, **how: axis.judge(
        *planned(*texts, **how), replace(outcome, status=status)
    )


def test_the_summary_names_the_files_and_the_runtimes_are_left_out(launch, judge, outcome):
    launch(WIDE, MEMCPY)
    launch(WIDE, NARROW)
    evidence = judge("AVX512F", "AVX512F_128", "VPADDD in hash_* >= 2000", "AVX512F in hash_tail == 0")
    assert (evidence.verdict, evidence.facts["engine"]) == (Verdict.PASSED, "translator")
    assert evidence.summary == (
        "AVX512F 2007, AVX512F_128 7, VPADDD in hash_* 2000, AVX512F in hash_tail 0 from libhash.so"
    )
    assert evidence.counts == {
        "VPADDD": 2007,
        "set:AVX512F": 2007,
        "set:AVX512F_128": 7,
        "set:AVX512F_512": 2000,
    }
    assert not (outcome.evidence / "tier" / "kept").exists()


@pytest.mark.parametrize(
    ("witness", "options", "words"),
    [
        ("AVX512F_512", {}, "on skx (Skylake Server), apart from 90000 in libc.so.6 (the C library)"),
        ("AVX512F in hash_*", {}, "ran in hash_* on skx (Skylake Server); 7 ran elsewhere, in other"),
        ("AVX512F_512 in *", {}, "no AVX512F_512 instruction ran in * on skx"),
        ("AVX512F >= 8", {}, "only 7 AVX512F instructions ran on skx"),
        ("AVX512F", {"code": ("<generated>",)}, "libhash.so (not in `code`)"),
        ("AVX512F", {"code": ("!build",)}, "libhash.so (not in `code`)"),
        ("AVX512F_512", {"code": ("**/*.so*",)}, "libc.so.6 (the C library)"),
        (
            "AVX512F",
            {"code": ("build/libhash.so", "biuld/*")},
            "`code` names 'biuld/*', which matches no file",
        ),
    ],
)
def test_instructions_elsewhere_prove_nothing(launch, judge, witness, options, words):
    launch(NARROW, MEMCPY)
    evidence = judge(witness, **options)
    assert evidence.verdict is Verdict.UNPROVEN
    assert words in evidence.reason


@pytest.mark.parametrize(
    ("path", "how", "counts"),
    [
        (LIBC, {"code": ("/usr/lib/*/libc.so.6",)}, True),
        ("/project/install/libc.so.6", {}, True),
        ("/usr/lib/libcrypto.so.3", {}, False),
        ("/usr/lib/libcrypto.so.3", {"env": {"OPENSSL_ia32cap": "~0"}}, True),
        ("/usr/lib/libcrypto.so.3", {"run": "OPENSSL_ia32cap=~0 ./t"}, True),
        ("/usr/lib/libcrypto.so.3", {"run": "./t  # once OPENSSL_ia32cap=0"}, False),
        ("/usr/bin/python3.13", {}, False),
        ("/usr/lib/python3.13/lib-dynload/_blake2.so", {}, False),
        ("/usr/lib/python3/dist-packages/numpy/_core/_multiarray_umath.so", {}, False),
        ("/usr/lib/python3/dist-packages/numpy/_core/_multiarray_umath.so", {"code": ("/usr/lib",)}, True),
        ("/project/.venv/lib/python3.13/site-packages/numpy/_core/_multiarray_umath.so", {}, False),
        ("/project/node_modules/sharp/sharp.node", {}, False),
        ("/tmp/go-build1/b001/k.test", {}, True),
        ("/usr/lib/jvm/java-21/lib/server/libjvm.so", {}, False),
        ("/usr/lib/x86_64-linux-gnu/libmvec.so.1", {}, False),
    ],
)
def test_which_files_are_runtimes(launch, judge, path, how, counts):
    launch((path, *WIDE[1:]))
    assert (judge("AVX512F", **how).verdict is Verdict.PASSED) == counts


def test_a_witness_that_only_a_library_of_the_image_met_gives_the_line_to_add(launch, judge):
    launch(("/usr/lib/libblas.so.3.1", *WIDE[1:]))
    evidence = judge("AVX512F")
    assert evidence.verdict is Verdict.UNPROVEN
    assert 'code = ["/usr/lib/libblas.so*"]' in evidence.reason
    assert judge("AVX512F", code=("/usr/lib/libblas.so*",)).verdict is Verdict.PASSED


def test_a_file_in_the_host_runtimes_build_folder_has_its_path_in_the_workspace(launch, judge):
    launch((f"{cache_root()}/builds/0123/root{OURS}", *WIDE[1:]))
    assert judge("AVX512F").coverage.ran_by_file == {"build/libhash.so": ("AVX512F",)}


def test_an_absolute_glob_of_code_also_looks_in_the_sysroot(launch, judge):
    launch((f"{SYSROOT}/lib/libk.so", "hash_wide", "PTRUE", "SVE", 9))
    keys = {"chip": "a64fx", "code": ("/lib/libk.so",)}
    assert judge("SVE", sysroot=("libk1",), **keys).verdict is Verdict.PASSED
    assert judge("SVE", **keys).verdict is Verdict.UNPROVEN


def test_generated_code_is_named_by_its_own_process_and_a_virtual_machines_is_left_out(launch, judge):
    stub, jvm = ("<generated>", *WIDE[1:]), ("/usr/lib/jvm/lib/server/libjvm.so", "other", "PXOR", "SSE2", 1)
    launch(stub, jvm, program="java")
    assert 'add "<generated>" to `code`' in judge("AVX512F").reason
    assert judge("AVX512F", code=("<generated>",)).verdict is Verdict.PASSED
    launch(stub, more="name\t0\t0\tffffff\tjit_gemm\n")
    assert (
        judge("AVX512F in jit_*", code=("<generated>",)).summary
        == "AVX512F in jit_* 1000 from generated code"
    )


@pytest.mark.parametrize(
    ("zero", "end", "words"),
    [
        ("AVX2 == 0", "lower-bound", "a process was killed before it could be counted"),
        ("AVX2 in hsah_* == 0", "exact", "hsah_* matches no function"),
        ("IMUL in hash_* == 0", "exact", "by file, and not by function"),
    ],
)
def test_a_zero_that_may_be_too_low_is_unproven(launch, judge, zero, end, words):
    launch(WIDE, (OURS, None, "IMUL", "I86", 5), end=f"end\t{end}\n")
    evidence = judge("AVX512F", zero)
    assert evidence.verdict is Verdict.UNPROVEN
    assert evidence.reason.startswith(f"the witness `{zero}` cannot be proven, because")
    assert words in evidence.reason
    assert judge("AVX512F").verdict is Verdict.PASSED


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({"end": ""}, "it was cut short"),
        ({"more": "total\t0\tADD\tI86\t-5\n"}, "line 6 cannot be read"),
        ({"more": "site\t9\t0\tADD\tI86\t5\t0\t-1\n"}, "line 6 cannot be read"),
        ({"more": "\0\xff\n"}, "line 6 cannot be read"),
    ],
)
def test_damaged_rows_are_our_error(launch, judge, how, words):
    launch(WIDE, **how)
    evidence = judge("AVX512F")
    assert evidence.verdict is Verdict.ERROR
    assert words in evidence.reason


def test_only_the_rows_are_evidence_and_never_the_histogram_beside_them(launch, judge, mix_text):
    folder = launch(WIDE)
    (folder / "mix.txt").write_text(mix_text(("VPMULLD", "AVX2", 9)))
    assert judge("AVX2").verdict is Verdict.UNPROVEN
    assert judge("AVX512F", "AVX2 == 0").verdict is Verdict.PASSED
    (folder / "code.tsv").unlink()
    assert judge("AVX2").verdict is Verdict.ERROR


def test_a_damaged_copy_gives_nameless_functions(launch, judge):
    copy = launch(WIDE).parent / "kept" / "copy.elf"
    copy.write_bytes(copy.read_bytes()[:200])
    evidence = judge("AVX512F in hash_*")
    assert evidence.verdict is Verdict.UNPROVEN
    assert "build/libhash.so is cut short or damaged" in evidence.facts["nameless"]


def test_a_program_whose_names_are_lost_cannot_prove_what_a_c_library_runs(launch, judge):
    program = ("/project/t", *WIDE[1:])
    for witness, verdict in (("AVX512F", Verdict.UNPROVEN), ("AVX512_VNNI", Verdict.PASSED)):
        folder = launch(program, ("/project/t", "other", "VPDPBUSD", "AVX512_VNNI_512", 1))
        (folder.parent / "kept" / "copy.elf").write_bytes(b"\x7fELF")
        assert judge(witness, chip="clx").verdict is verdict


def test_a_program_of_which_no_copy_was_kept_cannot_prove_what_a_c_library_runs(launch, judge):
    rows = launch(("/project/t", *WIDE[1:])) / "code.tsv"
    rows.write_text(rows.read_text().replace("../kept/copy.elf", ""))
    evidence = judge("AVX512F")
    assert evidence.verdict is Verdict.UNPROVEN
    assert "no copy of t could be kept" in evidence.facts["nameless"]


def test_a_crash_explains_a_failed_run_and_does_not_fail_a_death_test(launch, judge, library):
    crash = f"crash\t0\t11\t0\t{library[1]['hash_tail']:x}\tc5fc2807\tVMOVAPS\t7ff0\t32"
    launch(WIDE, more=f"{crash}\t/project/t\t/usr/bin/ctest\n")
    failed = judge("AVX512F", status=139)
    assert failed.verdict is Verdict.FAILED
    assert failed.reason.startswith(
        f"segmentation fault at VMOVAPS in hash_tail (build/libhash.so+{library[1]['hash_tail']:#x}, "
    )
    assert failed.reason.endswith(
        "hash.c:2): it needs an address that is aligned to 32 bytes, and got 0x7ff0"
    )
    assert judge("AVX512F").verdict is Verdict.PASSED


def crash_row(mnemonic, parent, program="/project/t"):
    return f"crash\t0\t4\t0\t1100\t0f0b\t{mnemonic}\t0\t0\t{program}\t{parent}\n"


@pytest.mark.parametrize(
    ("mnemonic", "parent", "how", "verdict"),
    [
        ("UD2", "/project/t", {}, Verdict.PASSED),
        ("UD2", "/usr/bin/ctest", {}, Verdict.PASSED),
        ("UD2", "/usr/bin/ctest", {"status": 132}, Verdict.FAILED),
        ("UD2", "/usr/bin/dash", {"junit": ("r.xml",)}, Verdict.FAILED),
        ("UD2", "", {}, Verdict.FAILED),
        ("UD2", "/bin/busybox", {"may_crash": ("t",)}, Verdict.PASSED),
        ("UD2", "/bin/busybox", {"may_crash": ("./t",)}, Verdict.PASSED),
        ("UD2", "/bin/busybox", {"may_crash": ("u", "/usr/**")}, Verdict.FAILED),
        ("TDPBUSD", "/usr/bin/ctest", {"may_crash": ("t",)}, Verdict.FAILED),
    ],
)
def test_only_a_trap_that_a_test_expected_is_excused(launch, judge, mnemonic, parent, how, verdict):
    launch(WIDE, more=crash_row(mnemonic, parent))
    assert judge("AVX512F", **how).verdict is verdict


def test_may_crash_does_not_excuse_the_same_trap_in_another_program(launch, judge):
    for program in ("deaths", "t"):
        launch(WIDE, more=crash_row("UD2", "/usr/bin/dash", f"/project/{program}"), program=f"./{program}")
    evidence = judge("AVX512F", may_crash=("deaths",))
    assert evidence.verdict is Verdict.FAILED
    assert evidence.reason.endswith('may_crash = ["t"]')


def test_the_translator_leaves_the_c_library_as_it_is(planned):
    _, plan = planned("AVX2", guest_memory=512)
    assert [tool.name for tool in plan.image.tools] == ["translator"]
    assert "GLIBC_TUNABLES" not in f"{plan.env} {plan.launcher}"
    assert "OPENSSL" not in plan.launcher


@pytest.mark.parametrize(
    ("witness", "options", "words"),
    [
        ("AVX512F", {}, "in this suite"),
        ("AVX512F", {"engine": "translator"}, "in this suite"),
        ("AVX512F in hash_*", {}, "without `AVX512F in hash_*`"),
        ("AVX512F", {"code": ("build/*",)}, "without `code`"),
        ("AVX512F", {"must_cover": ("t",)}, "without `must_cover`"),
        ("AVX512F", {"chip": "zen4"}, "exclude zen4"),
    ],
)
def test_a_program_that_the_translator_refuses_is_an_error(launch, judge, witness, options, words):
    (launch(WIDE) / "unsupported.txt").write_text("./t is a 32-bit program\n")
    evidence = judge(witness, **options)
    cause, _, hint = evidence.reason.partition("\nhint: ")
    assert evidence.verdict is Verdict.ERROR
    assert "./t is a 32-bit program" in cause
    assert 'engine = "bochs"' in hint
    assert words in hint


@pytest.mark.parametrize("glob", ["lib/libhash.so", "**/libhash.so", "lib/**/libhash.so", "l*b/lib[h]ash.so"])
def test_code_follows_links_and_may_name_a_file_that_did_not_run(
    axis, launch, planned, outcome, tmp_path, glob
):
    workspace = tmp_path.resolve() / "my project"
    (workspace / "lib").mkdir(parents=True)
    for name in ("real file.so.1", "idle.so"):
        (workspace / name).touch()
    (workspace / "lib" / "libhash.so").symlink_to("../real file.so.1")
    launch((str(workspace / "real file.so.1"), *WIDE[1:]))
    cell, plan = planned("AVX512F", code=(glob, "**/idle.so"))
    subprocess.run(
        ["/bin/sh", "-c", "\n".join(plan.after)],
        cwd=workspace,
        env={"evidence": outcome.evidence},
        check=True,
    )
    evidence = axis.judge(cell, plan, replace(outcome, workspace=str(workspace)))
    assert (evidence.verdict, evidence.summary) == (Verdict.PASSED, "AVX512F 1000 from real file.so.1")
