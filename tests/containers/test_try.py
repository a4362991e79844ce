"""`proofmatrix try` on this machine, with the real emulator."""

import json
import os
import re
import shlex
import subprocess
import tomllib
from types import SimpleNamespace

import pytest

from orchestrator.commands.folder_copies import InCopies
from orchestrator.runtimes.base import WORKSPACE
from tests.needs import require_program
from tests.support import REPOSITORY

KERNEL = """
#include <immintrin.h>
#include <stdlib.h>
#define HAS __builtin_cpu_supports
__attribute__((target("avx2,fma"), noinline)) void square_avx2(float *p) {
  __m256 x = _mm256_loadu_ps(p);
  _mm256_storeu_ps(p, _mm256_fmadd_ps(x, x, x));
}
void square(float *p) { if (TEST) square_avx2(p); }
"""
MAIN = """
#include <stdlib.h>
void square(float *);
int main(int argc, char **argv) { square(calloc(argc > 1 ? atoi(argv[1]) : 8, 4)); }
"""
RIGHT = 'HAS("avx2") && HAS("fma")'


@pytest.fixture
def project(docker_project):
    require_program("cc", "gcc", "libc6-dev")
    require_program("make", "make")
    return docker_project


def build(project, test, library="libk.so", main=MAIN):
    project.write("k.c", KERNEL)
    project.write("t.c", main)
    (project.root / library).parent.mkdir(exist_ok=True)
    for words in (
        ["-shared", "-fPIC", f"-DTEST={test}", "k.c", "-o", library],
        ["t.c", f"./{library}", "-o", "t"],
    ):
        subprocess.run(["cc", "-O2", "-g", *words], cwd=project.root, check=True)


def results(project, *words, expect, **options):
    output = project.call("try", "--json", *words, expect=expect, stderr=subprocess.DEVNULL, **options)
    return {each["tier"]: each for each in json.loads(output)["results"]}


def state_of(folder):
    return {path: path.lstat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def test_the_manual_shows_real_output_and_the_folder_is_left_alone(project):
    tutorial = (REPOSITORY / "docs/tutorial.md").read_text()
    for name, text in re.findall(r"`([\w.]+)`:\n\n```(?:c|make)\n(.*?)```", tutorial, re.DOTALL):
        project.write(name, text)
    subprocess.run(["make", "-s", "test_lanes"], cwd=project.root, check=True)
    before = state_of(project.root)
    output = project.call("try", "--", "./test_lanes", expect=0)
    assert state_of(project.root) == before
    for page in (tutorial, (REPOSITORY / "README.md").read_text()):
        shown = re.search(r"\$ proofmatrix try -- ./test_lanes\n(.*?)```", page, re.DOTALL)
        # The counts depend on the compiler.
        assert re.sub(r">= \d+", "", shown[1]) in re.sub(r">= \d+", "", output)
    project.matrix(output[output.index("[axes]") :])
    assert "5 cells: 5 passed" in project.run("--runtime", "host")


def test_a_crash_in_an_installed_package_is_found_with_no_option(project):
    build(project, 'HAS("avx")', "site-packages/libk.so")
    output = project.call("try", "--", "./t", expect=1)
    assert re.search(r"snb: illegal instruction VFMADD\w+ in square_avx2", output)
    assert 'code = ["site-packages/libk.so"]' in output
    assert "the command was killed" in output and "SDE" not in output
    build(project, RIGHT, "site-packages/libk.so")
    assert results(project, "--", "./t", expect=0)["hsw"]["kernels"] == ["square_avx2"]


def test_all_takes_away_each_set_that_ran(project):
    build(project, 'HAS("avx2")')
    found = results(project, "--all", "-j2", "--", "./t", expect=1)
    assert [chip for chip in found if found[chip]["verdict"] != "passed"] == ["hsw+no-fma"]
    assert {"nhm", "zen3", "spr"} <= found.keys()
    build(project, RIGHT)
    assert results(project, "--tier", "hsw+no-fma", "--", "./t", expect=0)["hsw+no-fma"]["kernels"] == []


def test_a_check_trips_although_the_command_passes(project):
    build(project, RIGHT)
    (trip,) = results(project, "--tier", "hsw", "--", "./t", "6", expect=1)["hsw"]["trips"]
    assert (trip["check"], trip["function"]) == ("bounds", "square_avx2")
    results(project, "--tier", "hsw", "--checks", "!bounds in square_*", "--", "./t", "6", expect=0)
    assert not results(project, "--tier", "hsw", "--code", "t", "--", "./t", "6", expect=0)["hsw"]["kernels"]
    found = results(project, "--tier", "hsw", "--code", "libtypo.so", "--", "./t", expect=1)
    assert found["hsw"]["verdict"] == "unproven"


def test_hints_name_only_options_and_those_work(project):
    def advice(*words):
        output = project.call("try", "--tier", "hsw", *words, expect=1).partition("To keep this result")[0]
        assert not re.search(r"matrix|cell|suite|image|`", output), output
        return shlex.split(found[1]) if (found := re.search(r"add (--.*)", output)) else None

    build(project, RIGHT)
    assert advice("--code", "typo\x7f.so", "--", "./t") is None
    for command in (["./t", "6"], ["sh", "-c", "./t -1; true"]):
        options = advice("--", *command)
        output = project.call("try", "--tier", "hsw", *options, "--", *command, expect=0)
        kept = tomllib.loads(output[output.index("[axes]") :])["suite"]["tests"]
        assert options[1] in kept[options[0].removeprefix("--").replace("-", "_")]


def test_later_chips_list_only_what_ran_and_the_result_is_whole(project):
    build(project, 'HAS("avx512f")')
    found = json.loads(project.call("try", "--json", "--", "./t", expect=0, stderr=subprocess.DEVNULL))
    ran = {each["tier"]: each["kernels"] for each in found["results"]}
    assert (ran["hsw"], ran["gnrd"]) == ([], ["square_avx2"])
    # Haswell could have run the kernel, so it must not be told that it needs no witness.
    assert '"tier=p4p".witness = []' in found["matrix"] and "No witness yet for hsw" in found["matrix"]


def test_a_copy_for_mutants_is_repaired_and_a_huge_folder_is_refused(host_project, tmp_path):
    for name in ("kept", "a/changed", "a/deleted", "a/replaced", ".git/left-out"):
        host_project.write(name, "right")
    (host_project.root / "link").symlink_to("a")
    runtime = InCopies(host_project.root, tmp_path)

    def run(line):
        with runtime.sandbox(SimpleNamespace(lasting_root=None, env={})) as sandbox:
            command = ["sh", "-ec", line]
            return subprocess.check_output(command, cwd=f"{sandbox.root}/{WORKSPACE}", text=True)

    show = "find . | sort; cat a/*; readlink link; stat -c '%i %z' kept"
    before = run(show)
    assert ".git" not in before
    run("printf wrong >a/changed; rm a/deleted a/replaced link; mkdir -p a/replaced/new link; touch new")
    assert run(show) == before
    assert (host_project.root / "a/changed").read_text() == "right"
    os.truncate(host_project.root / "kept", 3 << 30)
    assert "more than 2 GiB" in host_project.call("try", "--mutate", "--", "true", expect=2)


def test_the_command_gets_its_words_and_variables_unchanged(project):
    command = ["sh", "-c", 'echo "$MINE|$1|$(pwd -P)"; exit 3', "sh", "$(a b); 'c'"]
    found = results(project, "--tier", "hsw", "--", *command, env={"MINE": "kept"}, expect=1)["hsw"]
    assert found["output"].strip() == f"kept|$(a b); 'c'|{project.root}"
    assert "status 3" in found["reason"]


def test_mutants_run_in_copies_and_only_a_test_that_looks_catches_them(project):
    main = """
        #include <stdio.h>
        void square(float *);
        int main(int argc, char **argv) {
          float p[8] = {1, 2, 3, 4, 5, 6, 7, 8};
          square(p);
          FILE *out = fopen("out.txt", "w");
          int wrong = 0;
          for (int i = 0; i < 8; i++) fprintf(out, "%g ", p[i]), wrong |= p[i] != (i + 1) * (i + 2);
          return argc > 1 && (wrong || !fopen(argv[1], "r"));
        }
    """
    build(project, RIGHT, main=main)
    words = ("try", "--tier", "hsw", "--mutate", "--", "./t")
    assert re.search(r"of \d mutants, \d missed\n", project.call(*words, expect=0))
    assert re.search(r"of \d mutants, \d caught\n", project.call(*words, "t.c", expect=0))
    assert (project.root / "out.txt").read_text() == "2 6 12 20 30 42 56 72 "
    output = project.call(*words, f"../{project.root.name}/t.c", expect=3)
    assert "even with no mutant" in output
    assert "caught" not in output
    output = project.call(*words[:-1], "sh", "-c", 'cd "$0" && ./t', project.root, expect=3)
    assert "write to this folder" in output
    assert (project.root / "out.txt").read_text() == "2 6 12 20 30 42 56 72 "


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["true"], "proofmatrix try -- true"),
        (["--", "./none"], "'./none' was not found\nhint: build it first"),
        (["--tier", "haswel", "--", "true"], "did you mean hsw"),
        (["--", "A=1", "true"], "try -- env A=1 true"),
        (["--checks", "barriers", "--", "true"], "hint: remove barriers"),
        (["--checks", "bound", "--", "true"], "error: --checks: "),
        (["--code", "../x", "--", "true"], "error: --code: "),
        (["--code", "../x", "--", "true"], "below this folder"),
    ],
)
def test_a_wrong_command_line_is_refused(host_project, words, message):
    assert message in host_project.call("try", *words, expect=2)
