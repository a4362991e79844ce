"""Whose instructions are evidence, on the real translator. One run serves all of these tests."""

import json
import os
import shutil
from pathlib import Path

import pytest

PASSED, FAILED, UNPROVEN, ERROR = "passed", "failed", "unproven", "error"
RIGHT = "LD_LIBRARY_PATH=right ./t"
MISALIGNED = "paths.c:38): it needs an address that is aligned to 32 bytes"
DEATHS = "./deaths --gtest_output=xml:r.xml"
BOCHS = {"engine": "bochs"}
JUNIT = {"junit": "r.xml"}
#: Suite -> its chip, its command, its witnesses, its other keys, its verdict, and words of its evidence.
CELLS = {
    "libc": ("hsw", "./t libc", "AVX2", {}, UNPROVEN, "in libc.so.6 (the C library)"),
    "libc-512": ("skx", "env -i ./t libc", "AVX512F", {}, UNPROVEN, "no AVX512F instruction ran"),
    "libc-named": ("hsw", "./t libc", "AVX2", {"code": "/lib/*/libc.so.6"}, PASSED, "from libc.so.6"),
    "static-libc": ("hsw", "./static libc", "AVX2", {}, UNPROVEN, "static (the static C library)"),
    "static": ("hsw", "./static libc avx2", "AVX2", {}, PASSED, "AVX2 1 from static"),
    "stripped-libc": ("hsw", "./stripped libc", "AVX2", {"code": "stripped"}, UNPROVEN, "no symbols"),
    "stripped": ("hsw", "./stripped libc avx2", "AVX2", {}, PASSED, "AVX2 1 from stripped"),
    "stripped-unscanned": ("hsw", "./stripped avx2", "AVX2", {"must_cover": []}, UNPROVEN, '= "bochs"'),
    "stripped-on-bochs": ("hsw", "./stripped libc avx2", "AVX2", BOCHS, PASSED, "AVX2 1"),
    "narrow": ("skx", "./t narrow libc", "AVX512F_512", {}, UNPROVEN, "no AVX512F_512 instruction ran"),
    "wide": ("skx", "./t narrow wide", "AVX512F_512 in kernel_w*", {}, PASSED, "kernel_w* 1 from t"),
    "other-kernel": ("skx", "./t narrow", "AVX512F in kernel_wide", {}, UNPROVEN, ", in kernel_narrow"),
    "debug-link": ("hsw", "./split avx2", "AVX2 in kernel_avx2", {}, PASSED, "1 from split"),
    "generated": ("hsw", "./t generate", "AVX2 in jit add", {"code": "<generated>"}, PASSED, "generated"),
    "not-in-code": ("hsw", "./t avx2 library", "AVX2", {"code": "libsquares.so"}, UNPROVEN, "t (not in"),
    "hwcaps": ("hsw", f"{RIGHT} library", "VPMULLD", {"code": "**/libsquares.so"}, PASSED, ".so.1.0"),
    "hwcaps-wrong": ("hsw", "LD_LIBRARY_PATH=wrong ./t avx2 library", "AVX2", {}, FAILED, "status 1"),
    "own-tunables": ("hsw", "./t libc", "AVX2", {"env.GLIBC_TUNABLES": ""}, UNPROVEN, "libc.so.6"),
    "illegal": ("hsw", "./t avx2 wide 2>&1 | cat", "AVX2", {}, FAILED, "VPTERNLOGD in kernel_wide (t+0x"),
    "misaligned": ("hsw", "./t misaligned", "AVX", {}, FAILED, MISALIGNED),
    "probe": ("hsw", "./t probe", ["AVX2", "AVX512F == 0"], {}, PASSED, "AVX2 1, AVX512F 0"),
    "hidden-trap": ("hsw", "./t avx2 trap | cat", "AVX2", {}, FAILED, "the program's own trap"),
    "trap-outside-the-report": ("hsw", f"{DEATHS} && ./t trap | cat", "AVX2", JUNIT, FAILED, "t crashed"),
    "hidden-fault": ("hsw", "./t avx2 misaligned | tee log", "AVX2", {}, FAILED, MISALIGNED),
    "fault-on-purpose": ("hsw", "! ./t avx2 misaligned", "AVX2", {"may_crash": "t"}, PASSED, "AVX2 1 from t"),
    "death-test-quiet": ("hsw", f"{DEATHS} | wc -l", "AVX2", JUNIT, PASSED, "AVX2 1 from deaths"),
    "death-test": ("hsw", DEATHS, "AVX2", JUNIT, PASSED, "AVX2 1 from deaths"),
    "death-test-piped": ("hsw", "./deaths | cat", "AVX2", {}, PASSED, "AVX2 1 from deaths"),
    "cpus": ("hsw", "./t cpus", [], {"network": True, "guest_memory": "256M"}, PASSED, ""),
    "topology": ("spr", "./t topology", [], {}, PASSED, ""),
    "broadcast": ("skx", "./t broadcast", "AVX512F", {}, PASSED, "from t"),
    "32-bit": ("hsw", "./old", "AVX2", {}, ERROR, 'set engine = "bochs"'),
    "32-bit-ignored": ("hsw", "./t avx2; ./old || true", "AVX2", {}, ERROR, "32-bit"),
    "32-bit-on-bochs": ("hsw", "./old", "AVX2", BOCHS, PASSED, "AVX2 1"),
    "32-bit-named": ("hsw", "./old", "AVX2", {"code": "old"}, ERROR, "without `code`"),
    "launches": ("hsw", '"$MATRIX_LAUNCHER" ./t avx2 & env -i "$MATRIX_LAUNCHER" ./t avx2; wait', "AVX2",
                 {"wrap": False}, PASSED, "AVX2 2 from t (2 launches)"),
}  # fmt: skip
DEFAULTS = """
axes.tier = ["hsw", "skx", "spr"]
[defaults]
over = "tier"
apt = ["g++", "make", "libdnnl-dev", "libgtest-dev"]
build = "sh build.sh"
"""


def suite(name, chip, run, witness, keys):
    keys = {"only": f"tier={chip}", "run": run, "witness": witness, **keys}
    return f"[suite.{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    shutil.copytree(Path(__file__).with_name("tier_programs"), project.root, dirs_exist_ok=True)
    project.matrix(DEFAULTS + "".join(suite(name, *row[:4]) for name, row in CELLS.items()))
    project.run(expect=1)
    return project


@pytest.mark.parametrize("name", CELLS)
def test_the_verdict_and_its_words(ran, name):
    chip, *_, verdict, words = CELLS[name]
    record = ran.record(f"{name}-{chip}")
    said = " ".join([record["reason"], *(evidence["summary"] for evidence in record["evidence"])])
    assert record["verdict"] == verdict, said
    assert words in said


def test_the_emulator_never_changes_by_itself(ran):
    for name in ("32-bit", "stripped"):
        assert ran.record(f"{name}-hsw")["evidence"][0]["facts"]["engine"] == "translator"


def test_the_program_has_all_of_the_containers_cpus(ran):
    assert ran.record("cpus-hsw")["evidence"][0]["facts"]["engine"] == "translator"
    assert ran.log("cpus-hsw").split()[-2:] == [str(os.cpu_count()), str(len(os.sched_getaffinity(0)))]


def test_the_copies_of_files_do_not_stay_in_the_results(ran):
    assert list(ran.results.glob("cells/wide-skx/evidence/tier/*/code.tsv"))
    assert not list(ran.results.glob("cells/*/evidence/**/kept/*"))
