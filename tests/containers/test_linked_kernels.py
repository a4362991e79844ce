"""Static programs and libraries: the toolchain's kernels are not asked for, and all of the project's are."""

import json
import re
import shutil
import tomllib

import pytest

from tests.starter.test_dead_kernel import PROJECTS

KERNEL = """
__attribute__((weak)) void shared(void) {}
#ifdef __x86_64__
void NAME(void) { asm volatile("vpslld $%c0, %%ymm0, %%ymm0; vzeroupper" :: "i"(SHIFT)); }
#else
void NAME(void) { asm volatile("shl v0.4s, v0.4s, %0" :: "i"(SHIFT) : "v0"); }
#endif
"""
MAIN = """
#include <math.h>
#include <stdio.h>
void add(void), sub(void);
int main(int count, char **words) {
  add();
#ifdef BOTH
  if (count > 1) sub();
#endif
  printf("%s %f", words[0], sin(count));
}
"""
#: With this the program lacks glibc's allocator, as it would with another build of glibc.
HEAP = """
#include <string.h>
static char heap[1 << 20], *next = heap;
void *malloc(size_t size) { next += size + 63 & -64; return next - (size + 63 & -64); }
void *calloc(size_t count, size_t size) { return malloc(count * size); }
void *realloc(void *old, size_t size) { return old ? memmove(malloc(size), old, size) : malloc(size); }
void free(void *block) {}
"""
BUILD = """
compile() { $CC -O1 -ffunction-sections -c k.c -DNAME=$1 -DSHIFT=$2 -o $1.o; }
compile add 1; compile sub 2; compile idle 3
$CC -O1 -static -s -DBOTH t.c add.o -lm -lc sub.o -o stripped
$CC -O1 -static -s -DBOTH t.c add.o sub.o heap.c -lm -o other
$CC -O1 -DBOTH t.c add.o sub.o -lm -Wl,--build-id=none -o anonymous
"""
ARCHIVES = """
echo 'void tidy(int *p, int n) { for (int i = 0; i < n; i++) p[i] += i; }' | $CC -O3 -g -x c -c - -o tidy.o
case $FORM in
  gc) $CC -r add.o sub.o -o both.o; ${AR:-ar} rcs libk.a both.o;;
  thin) ${AR:-ar} rcsT libk.a add.o sub.o;;
  *) ${AR:-ar} rcs libk.a add.o sub.o tidy.o;;
esac
${AR:-ar} rcs libidle.a idle.o; echo damaged | cat libk.a - >libdamaged.a
$CC t.c libk.a -lm -Wl,--gc-sections -o add; $CC -DBOTH t.c libk.a -lm -o both
"""
MATRIX = f"""
axes.tier = ["hsw", "skx", "cortex-a53"]
[defaults]
over = "tier"
only = "tier=hsw"
witness = []
when."tier=hsw".apt = ["gcc", "libc6-dev"]
when."tier=skx".apt = ["gcc", "libc6-dev"]
build = '''{BUILD}{ARCHIVES.replace("$FORM", "plain")}'''
[suite]
stripped = {{ run = "./stripped", only = ["tier=hsw", "tier=cortex-a53"], when."tier=hsw".witness = "AVX2" }}
stripped-twin = {{ run = "./stripped all", only = ["tier=hsw", "tier=cortex-a53"] }}
other-libc = {{ run = "./other all", witness = "AVX2" }}
deleted.run = "./anonymous; rm anonymous *.a"
deleted-twin.run = "./anonymous all; rm anonymous *.a"
unlinked.run = "./add"
arm = {{ run = "./add", only = "tier=cortex-a53" }}
unlinked-twin.run = "./add; ./both all"
linked-elsewhere = {{ only = ["tier=hsw", "tier=skx"], run = "./add", when."tier=skx".run = "./both all" }}
excluded = {{ run = "./add", must_cover = "!libk.a" }}
thin = {{ run = "./add", build = '''{BUILD}{ARCHIVES.replace("$FORM", "thin")}''' }}
collected = {{ run = "./add", build = '''{BUILD}{ARCHIVES.replace("$FORM", "gc")}''' }}
"""
# The build only fills Go's cache, which would take minutes under the emulator.
GO_MATRIX = """
axes.tier = ["skx", "icl"]
[defaults]
over = "tier"
apt = ["golang-go"]
build = "go test -run NONE -vet=off ./..."
witness = []
[suite]
dead = { run = "go test -count=1 -vet=off .", only = "tier=skx" }
mended.run = "go test -count=1 -vet=off ./mended"
"""


@pytest.fixture(scope="module")
def project(shared_docker_project):
    project = shared_docker_project
    project.write("k.c", KERNEL)
    project.write("t.c", MAIN)
    project.write("heap.c", HEAP)
    project.matrix(MATRIX)
    project.run(expect=1)
    return project


@pytest.fixture(scope="module")
def dead(project):
    """Suite -> the file and name of each required kernel that never ran."""
    found = {}
    for row in json.loads(project.call("coverage", "--json", expect=0)):
        names = found.setdefault(row["suite"], [])
        if row["required"] and not row["passed_in"]:
            names.append(f"{row['file']}: {row['function'].partition('+')[0]}")
    return found


def test_a_stripped_static_program_is_asked_for_its_own_kernels_only(dead):
    assert (dead["stripped"], dead["stripped-twin"]) == (["stripped: stripped"] * 2, [])


def test_its_kernels_are_evidence_only_if_its_c_library_is_surely_the_images(project):
    assert project.verdict("stripped-hsw")[0] == "passed"
    verdict, reason = project.verdict("other-libc-hsw")
    assert (verdict, "may be its C library" in reason) == ("unproven", True)


def test_a_lock_that_counted_the_c_librarys_kernels_neither_loses_nor_excuses_any(project):
    line = '"(nameless AVX2)" = { ran = { hsw = 9 }, accepted = 30 }\n'
    lock = project.root / "matrix.lock"
    lock.write_text(f"[stripped.stripped]\n{line}[stripped-twin.stripped]\n{line}")
    blockers = json.loads(project.call("gate", "--json", expect=1))["blockers"]
    kinds = {(each["subject"], each["kind"]) for each in blockers if "stripped" in each["subject"]}
    assert kinds == {("stripped", "uncovered")}
    assert 'witness = ["AVX2"]' in project.call("learn", "stripped-twin", expect=0)
    assert tomllib.loads(lock.read_text())["stripped-twin"]["stripped"] == {
        "(own nameless AVX2)": {"ran": {"hsw": 2}},
        "(own nameless NEON)": {"ran": {"cortex-a53": 2}},
    }
    lock.unlink()


def test_a_deleted_program_is_searched_in_the_copy_that_was_kept(dead):
    assert (dead["deleted"], dead["deleted-twin"]) == (["anonymous: sub"], [])


@pytest.mark.parametrize("suite", ["unlinked", "arm", "thin", "collected"])
def test_a_kernel_that_no_program_links_is_dead(dead, suite):
    assert dead[suite] == ["libk.a: sub"]


@pytest.mark.parametrize("suite", ["unlinked-twin", "linked-elsewhere", "excluded"])
def test_it_is_not_if_any_cell_runs_it_or_its_archive_is_excluded(dead, suite):
    assert dead[suite] == []


def test_plain_go_test_has_its_dead_kernel_named(docker_project):
    project = docker_project
    shutil.copytree(PROJECTS / "go", project.root, dirs_exist_ok=True)
    for path in (PROJECTS / "go").glob("lanes*"):
        project.write(f"mended/{path.name}", re.sub(r"(SUB_NEEDS_LEVEL.*) = 2", r"\1 = 1", path.read_text()))
    project.matrix(GO_MATRIX)
    project.run()
    project.call("learn", "tier=skx", expect=0)
    (blocker,) = json.loads(project.call("gate", "--json", expect=1))["blockers"]
    assert blocker["reason"].endswith("lanes.test: example.com/lanes.subAVX512 (AVX512F; skx can run it)")
    lock = tomllib.loads((project.root / "matrix.lock").read_text())
    assert lock["mended"]["/tmp/**/mended.test"]["example.com/lanes/mended.subAVX512"] == ["icl", "skx"]
