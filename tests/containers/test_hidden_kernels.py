"""Kernels that a compiler or a plain name would hide, with a matrix that has no optional key."""

import json
import tomllib

import pytest

INLINED = """
#include <immintrin.h>
#define INLINE static inline __attribute__((always_inline))
INLINE __m256i twice(__m256i v) { return _mm256_slli_epi32(v, 1); }
INLINE __m256i never_sse(__m256i v) { return _mm256_srli_epi32(v, 1); }
INLINE void add_avx2(__m256i *p, int n) {
  for (int i = 0; i < n; i++) p[i] = _mm256_mullo_epi32(twice(_mm256_add_epi32(p[i], p[i + 1])), p[i + 2]);
  p[0] = _mm256_abs_epi32(_mm256_madd_epi16(_mm256_max_epi32(p[3], p[4]), _mm256_min_epi8(p[5], p[6])));
  if (n == 77) *p = never_sse(*p);
}
INLINE void sub_avx2(__m256i *p) { *p = _mm256_sub_epi32(p[1], p[2]); }
INLINE void halve(__m256i *p) { *p = _mm256_avg_epu8(p[2], p[3]); }
// This one is also in the file by itself, where nothing calls it.
void both_avx2(__m256i *p) { *p = _mm256_sad_epu8(p[7], p[8]); }
__attribute__((noipa, flatten)) void dispatch(__m256i *p, int how) {
  if (how == 1) add_avx2(p, how + 7);
  if (how == 2) sub_avx2(p);
  if (how == 3) halve(p);
  if (how > 3) add_avx2(p, how);
  if (how == 0) both_avx2(p);
}
int main(int count, char **words) {
  static __m256i p[99];
  for (int how = 0; how < (count > 1 ? 4 : 2); how++) dispatch(p, how);
  dispatch(p, 9);
}
"""
#: `mix` has wrappers that `warm` runs too. The two `apply` have no symbol in GCC's debug information.
CLASSES = """
#include <immintrin.h>
#define INLINE inline __attribute__((always_inline))
namespace {
struct Vec { __m256i v; INLINE void times(const Vec &o) { v = _mm256_mullo_epi32(v, o.v); } };
struct Add { static INLINE void apply(Vec *p) { p[8].v = _mm256_add_epi32(p[1].v, p[2].v) + p[5].v; } };
struct Mul { static INLINE void apply(Vec *p) { p[9].v = _mm256_mul_epi32(p[3].v, p[4].v) ^ p[6].v; } };
}
static Vec all[99];
__attribute__((noipa)) void warm(Vec *p) { Vec x = p[0]; x.times(p[1]); *p = x; }
__attribute__((noipa)) void mix(Vec *p, bool whole) {
  Vec x = p[0];
  x.times(p[1]);
  if (whole) x.times(p[2]), x.times(p[3]), x.times(p[4]), x.times(p[5]), x.times(p[6]), x.times(p[7]);
  *p = x;
}
__attribute__((noipa)) void pick(Vec *p, bool adds) { adds ? Add::apply(p) : Mul::apply(p); }
int main(int count, char **) { warm(all), mix(all, count > 1), pick(all, true), pick(all, count < 2); }
"""
BASELINE = """
#include <emmintrin.h>
struct pair { long a, b; } from, to;
__attribute__((noipa)) void sum_sse41(__m128i *p) { *p = _mm_add_epi32(p[1], p[2]); }
__attribute__((noipa)) void copy_ssse3(__m128i *p) { _mm_storeu_si128(p, _mm_loadu_si128(p + 1)); }
__attribute__((noipa)) void set_up_avx2(void) { to = from; }
static inline __attribute__((always_inline)) void sum_sse2(__m128i *p) { *p = _mm_sub_epi32(p[1], p[2]); }
__attribute__((noipa)) void sum(__m128i *p, int all) {
  if (__builtin_cpu_supports("sse4.1") && all) sum_sse41(p), copy_ssse3(p);
  else if (all) sum_sse2(p);
}
int main(int count, char **words) { static __m128i p[3]; sum(p, count > 1); }
"""
NEON = """
#include <arm_neon.h>
#define APART __attribute__((noipa))
APART void add_neon(int32x4_t *p) { *p = vaddq_s32(p[1], p[2]); }
APART void blend(int *p) { vst1q_s32(p, vmaxq_s32(vld1q_s32(p + 4), vld1q_s32(p + 8))); }
APART void add_scalar(int *p) { vst1q_s32(p, vaddq_s32(vld1q_s32(p), vld1q_dup_s32(p + 4))); }
void scale(int *), swap(int *), tidy(int *, int);
int main(int count, char **words) {
  static int32x4_t p[99];
  add_neon(p);
  if (count > 1) blend((int *)p), add_scalar((int *)p), scale((int *)p), swap((int *)p);
}
"""
EXTENSION = """
typedef int four __attribute__((vector_size(16)));
void scale(int *p) { *(four *)p *= *(four *)(p + 4); }
"""
PLAIN = r"""
void swap(int *p) {
  asm("ld1 {v0.4s}, [%0]; rev64 v0.4s, v0.4s; st1 {v0.4s}, [%0]" :: "r"(p) : "v0", "memory");
}
void tidy(int *p, int n) { for (int i = 0; i < n; i++) p[i] += i; }
"""
MATRIX = """
axes.tier = ["p4p", "hsw", "cortex-a53"]
[defaults]
over = "tier"
only = "tier=hsw"
when."tier=p4p".apt = ["g++", "make"]
when."tier=hsw".apt = ["g++", "make"]
build = '''
if [ "$MATRIX_ARCH" = arm64 ]; then
  $CC -O3 -g neon.c extension.c plain.c -o neon; $CC -O3 neon.c extension.c plain.c -o bare
else
  $CXX -O1 -g -mavx2 -x c++ classes.c -o classes
  $CC -O2 -g -mavx2 inlined.c -o inlined; $CC -O2 -g baseline.c -o baseline
fi
'''
[suite]
inlined.run = "./inlined"
inlined-twin.run = "./inlined all"
inlined-named = { run = "./inlined", must_run = ["sub_avx2"] }
classes.run = "./classes"
classes-twin.run = "./classes all"
baseline = { run = "./baseline", only = "tier=p4p", witness = [] }
baseline-twin = { run = "./baseline all", only = ["tier=p4p", "tier=hsw"] }
neon = { run = "./neon", only = "tier=cortex-a53" }
neon-twin = { run = "./neon all", only = "tier=cortex-a53" }
neon-bare = { run = "./bare all", only = "tier=cortex-a53" }
"""


@pytest.fixture(scope="module")
def project(shared_docker_project):
    project = shared_docker_project
    sources = {"inlined": INLINED, "baseline": BASELINE, "neon": NEON, "extension": EXTENSION, "plain": PLAIN}
    for name, text in {**sources, "classes": CLASSES}.items():
        project.write(f"{name}.c", text)
    project.matrix(MATRIX)
    project.run(expect=1)
    project.call("learn", "tier=*", expect=0)
    return project


@pytest.fixture(scope="module")
def gate(project):
    return json.loads(project.call("gate", "--json", expect=1))


def locked(project, suite):
    (lines,) = tomllib.loads((project.root / "matrix.lock").read_text())[suite].values()
    return lines


def blocker_of(gate, suite):
    return "".join(blocker["reason"] for blocker in gate["blockers"] if blocker["subject"] == suite)


def test_a_dead_kernel_blocks_although_most_of_its_caller_ran(project, gate):
    assert {blocker["kind"] for blocker in gate["blockers"]} == {"uncovered"}
    assert gate["uncovered"]["inlined"] == ["halve", "sub_avx2"]
    assert gate["uncovered"]["inlined-named"] == ["sub_avx2"]
    assert "inlined-twin" not in gate["uncovered"]


def test_a_kernels_helpers_are_part_of_it_and_its_caller_keeps_its_line_of_the_lock(project):
    assert set(locked(project, "inlined-twin")) == {"dispatch", "add_avx2", "sub_avx2", "halve", "both_avx2"}


def test_wrappers_and_namesakes_do_not_speak_for_dead_code(project, gate):
    assert not [name for name in locked(project, "classes-twin") if "times" in name]
    assert gate["uncovered"]["classes"] == ["(anonymous namespace)::Mul::apply", "mix"]
    assert "classes-twin" not in gate["uncovered"]


def test_a_function_for_a_newer_set_is_a_kernel_although_it_needs_only_sse2(project, gate):
    assert gate["uncovered"]["baseline"] == ["copy_ssse3", "sum_sse2", "sum_sse41"]
    ran = {"sum_sse41": ["hsw"], "copy_ssse3": ["hsw"], "sum_sse2": ["p4p"]}
    assert (locked(project, "baseline-twin"), "baseline-twin" in gate["uncovered"]) == (ran, False)
    assert "sum_sse41 (SSE2; pnr can run it)" in blocker_of(gate, "baseline")


def test_learn_accepts_no_neon_that_a_person_wrote(project, gate):
    assert "add_scalar, blend, scale, ..." in blocker_of(gate, "neon")
    assert locked(project, "neon") == {"add_neon": ["cortex-a53"], "tidy": []}
    assert not blocker_of(gate, "neon-twin")


def test_without_debug_information_a_plain_name_is_not_accepted(gate):
    assert "a kernel of bare: tidy" in blocker_of(gate, "neon-bare")
