/* A small library's worth of kernels, for all three architectures. The argument picks one. */
#include <stdio.h>
#include <string.h>

enum { ASSUMED_LANES = 4, ROOM = 64 };

#if defined(__aarch64__)
#pragma GCC push_options
#pragma GCC target("+sve")
#include <arm_sve.h>

/* It is right only where a vector holds four words. */
__attribute__((noinline)) void add_one(int *values) {
  svst1(svptrue_b32(), values, svadd_x(svptrue_b32(), svld1(svptrue_b32(), values), 1));
}

__attribute__((noinline)) long vector_length(void) { return svcntb(); }

__attribute__((noinline)) void never_called(int *values) {
  svst1(svptrue_b32(), values, svmul_x(svptrue_b32(), svld1(svptrue_b32(), values), 3));
}
#pragma GCC pop_options

__attribute__((noinline)) float outer_product(void) {
  float row[ROOM];
  __asm__ volatile(
      ".arch_extension sme\n smstart\n ptrue p0.s\n fmov z0.s, #3.0\n zero {za}\n"
      "fmopa za0.s, p0/m, p0/m, z0.s, z0.s\n mov w12, #0\n st1w {za0h.s[w12, 0]}, p0, [%0]\n smstop" ::"r"(row)
      : "memory", "x12", "v0", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15");
  return row[15];
}
#elif defined(__riscv)
#define VECTOR(text) ".option push\n .option arch, +v\n" text "\n .option pop"

__attribute__((noinline)) void add_one(int *values) {
  __asm__ volatile(VECTOR("vsetvli t0, zero, e32, m1, ta, ma\n vle32.v v8, (%0)\n vadd.vi v8, v8, 1\n vse32.v v8, (%0)")
                   ::"r"(values) : "memory", "t0");
}

__attribute__((noinline)) long vector_length(void) {
  long bytes;
  __asm__ volatile(VECTOR("vsetvli %0, zero, e8, m1, ta, ma") : "=r"(bytes));
  return bytes;
}

/* It trusts a tail and a masked lane to keep their zeros, although it has called both agnostic. */
__attribute__((noinline)) void leave_lanes(int *values) {
  __asm__ volatile(VECTOR("vsetivli zero, 4, e32, m1, ta, ma\n vmv.v.i v8, 0\n vmv.v.i v0, 1\n"
                          "vsetivli zero, 2, e32, m1, ta, ma\n vadd.vi v8, v8, 1, v0.t\n"
                          "vsetivli zero, 4, e32, m1, ta, ma\n vse32.v v8, (%0)") ::"r"(values) : "memory");
}
#else
#include <immintrin.h>

__attribute__((noinline, target("avx2"))) void add_one(int *values) {
  _mm_storeu_si128((void *)values, _mm256_castsi256_si128(_mm256_add_epi32(_mm256_loadu_si256((void *)values),
                                                                          _mm256_set1_epi32(1))));
}
#endif

int main(int count, char **arguments) {
  static int values[ROOM];
  static int *volatile nowhere;
#define CASE(text) if (count > 1 && !strcmp(arguments[1], text))
  CASE("add") {
    add_one(values);
    return !(values[ASSUMED_LANES - 1] == 1 && values[ASSUMED_LANES] == 0);
  }
  CASE("null") add_one(nowhere);
#ifndef __x86_64__
  CASE("length") printf("%ld\n", vector_length());
#endif
#ifdef __aarch64__
  CASE("sme") return outer_product() != 9;
#endif
#ifdef __riscv
  CASE("lanes") leave_lanes(values), printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
#endif
}
