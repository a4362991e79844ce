"""A matrix with no `code`, `must_cover` or `must_run`, on the real emulator."""

import json
import shutil
import subprocess

import pytest

from tests.needs import require_program

KERNEL = """
#include <immintrin.h>
__attribute__((target("avx2"), noinline)) void NAME(int *p, int n) {
  for (int i = 0; i < n; i += 8)
    _mm256_storeu_si256((void *)(p + i), _mm256_slli_epi32(_mm256_loadu_si256((void *)(p + i)), SHIFT));
  if (n % 8) _mm_storeu_si128((void *)p, _mm_shuffle_epi32(_mm_loadu_si128((void *)p), 1));
}
"""
MAIN = """
void add_avx2(int *, int), sub_avx2(int *, int);
int main(int count, char **arguments) {
  static int p[4096];
  add_avx2(p, 4096);
  if (count > 1) sub_avx2(p, 4096);
}
"""
COMPILE = "cc -O1 -g -c -DNAME=add_avx2 -DSHIFT=1 k.c -o add.o; cc -O1 -g -c -DNAME=sub_avx2 -DSHIFT=2 k.c"
PROGRAM = f"{COMPILE}; cc t.c add.o k.o -o t"
NO_ENGINE = {"DOCKER_HOST": "unix:///nonexistent/docker.sock"}


@pytest.fixture
def project(docker_project):
    docker_project.write("k.c", KERNEL)
    docker_project.write("t.c", MAIN)
    return docker_project


def write_matrix(project, more="", *, build=PROGRAM, run="./t"):
    head = "axes.tier = ['hsw']\n[suite.s]\nover = 'tier'\napt = ['gcc', 'libc6-dev']\n"
    project.matrix(f"{head}build = {json.dumps(build)}\nrun = '{run}'\n{more}\n")


def uncovered(project, expect=1):
    return json.loads(project.call("gate", "--json", expect=expect))["uncovered"].get("s", [])


def test_one_run_answers_every_later_question(project, tmp_path):
    project.env["PROOFMATRIX_CACHE"] = str(tmp_path / "cache")
    write_matrix(project)
    project.run(expect=1)
    started = project.record("s-hsw")["started"]
    project.call("learn", "s", expect=0, env=NO_ENGINE)
    assert (project.verdict("s-hsw")[0], uncovered(project)) == ("passed", ["sub_avx2"])
    asked = "witness = 'AVX2 in add_avx2'\nmust_run = ['*', '!sub_*']\n"
    for more, verdict in [
        ("witness = 'AVX2 in sub_avx2'", "unproven"),
        (f"{asked}code = '!t'", "unproven"),
        (f"{asked}min_cases = 2", "unproven"),
        (f"{asked}code = 't'", "passed"),
        (asked, "passed"),
    ]:
        write_matrix(project, more)
        assert "running" not in project.run("--resume", expect=int(verdict != "passed"))
        assert (project.verdict("s-hsw")[0], project.record("s-hsw")["started"]) == (verdict, started)
    assert "not k.c:5" in project.call("gate", expect=0)
    write_matrix(project, f"{asked}min_share = 1")
    assert uncovered(project) == ["add_avx2"]
    # The stored counts cannot answer for another command, a file that did not run, or once the cache is gone.
    for more, run in [(asked, "./t all"), (f"{asked}code = ['t', 'k.o']", "./t")]:
        write_matrix(project, more, run=run)
        assert "no fresh record" in project.call("learn", "s", expect=1)
    shutil.rmtree(tmp_path / "cache/blobs")
    write_matrix(project, "witness = 'AVX2'")
    assert "running s(hsw)" in project.run("--resume")


def test_a_library_that_the_build_made_is_asked_for_although_nothing_loads_it(project):
    build = f"{PROGRAM}; cc -shared -O1 -DNAME=idle_avx2 -DSHIFT=3 k.c -o libidle.so.1"
    write_matrix(project, "witness = 'AVX2'", build=build, run="./t all")
    project.run()
    assert uncovered(project) == ["idle_avx2"]
    write_matrix(project, "witness = 'AVX2 in idle_avx2'", build=build, run="./t all")
    assert "matches no function" not in project.run("--resume", expect=1)
    write_matrix(project, "witness = 'AVX2'\nmust_cover = '!libidle*'", build=build, run="./t all")
    project.run()
    assert uncovered(project, 0) == []


def test_a_library_that_is_checked_in_is_asked_for_only_if_it_ran_or_was_built_again(project):
    require_program("cc", "gcc", "libc6-dev")
    for name in ("idle", "loaded", "rebuilt"):
        command = f"cc -shared -O1 -DNAME={name}_avx2 -DSHIFT=3 k.c -o lib{name}.so"
        subprocess.run(command.split(), cwd=project.root, check=True)
    build = f"{PROGRAM}; cc -shared -O1 -DNAME=rebuilt_avx2 -DSHIFT=4 k.c -o librebuilt.so"
    write_matrix(project, "witness = 'AVX2'", build=build, run="LD_PRELOAD=./libloaded.so ./t all")
    project.run()
    assert uncovered(project) == ["loaded_avx2", "rebuilt_avx2"]


def test_a_stripped_copy_of_a_program_adds_no_kernels_and_no_counts(project):
    write_matrix(project, build=f"{PROGRAM}; strip t -o s", run="./s; ./t")
    project.run(expect=1)
    project.call("learn", "s", expect=0)
    assert (project.verdict("s-hsw")[0], uncovered(project)) == ("passed", ["sub_avx2"])


@pytest.mark.parametrize("is_own", [False, True])
def test_an_installed_package_counts_only_if_it_is_the_projects(project, is_own):
    build = f"""{COMPILE}; site=env/site-packages; mkdir -p $site/k $site/k-1.dist-info
        cc -shared add.o k.o -o $site/k/libk.so; cc t.c $site/k/libk.so -o t
        echo k/libk.so,, >$site/k-1.dist-info/RECORD
        echo '{{"url": "{"file" if is_own else "https"}:///k"}}' >$site/k-1.dist-info/direct_url.json"""
    write_matrix(project, "witness = 'AVX2'", build=build)
    output = project.run(expect=int(not is_own))
    assert ('code = ["env/site-packages/k/libk.so"]' in output) != is_own
    assert uncovered(project) == (["sub_avx2"] if is_own else [])


def test_a_program_that_run_deletes_cannot_hide_its_dead_kernels(project):
    write_matrix(project, "witness = 'AVX2'", run="./t; rm t")
    project.run()
    assert "t ran vector code but could not be searched" in project.call("gate", expect=1)
    write_matrix(project, "witness = 'AVX2'", run="work=$(mktemp -d); mv t $work; $work/t")
    project.run()
    assert uncovered(project) == ["sub_avx2"]
    write_matrix(project, "witness = 'AVX2'\nmust_cover = []", run="./t; rm t")
    project.run()
    project.call("gate", expect=0)
