// Each argument names one thing to do, so that one program serves many cells.
#define _GNU_SOURCE
#include <cpuid.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int sum_of_squares(const int *values, int count);

static int copy_with_libc(void) {
  static char from[99999], to[99999];
  volatile size_t size = sizeof from - 1;
  memcpy(to, memset(from, 'x', size), size);
  return printf("%zu %f\n", strlen(to), size / 3.0) < 0;
}

__attribute__((noinline)) int kernel_avx2(void) {
  __asm__ volatile("vpaddd %ymm0, %ymm0, %ymm0; vzeroupper");
  return 0;
}

__attribute__((noinline)) int kernel_narrow(void) {
  __asm__ volatile("vpternlogd $0, %ymm0, %ymm0, %ymm0; vzeroupper");
  return 0;
}

__attribute__((noinline)) int kernel_wide(void) {
  __asm__ volatile("vpternlogd $0, %zmm0, %zmm0, %zmm0; vzeroupper");
  return 0;
}

__attribute__((noinline)) int kernel_misaligned(void) {
  static _Alignas(32) char bytes[64];
  __asm__ volatile("vmovaps (%0), %%ymm0" ::"r"(bytes + 16));
  return 0;
}

static int trap(void) { __builtin_trap(); }

static sigjmp_buf before_the_probe;
static void give_up(int signal) { siglongjmp(before_the_probe, signal); }

static int probe(void) {
  signal(SIGILL, give_up);
  return sigsetjmp(before_the_probe, 1) ? kernel_avx2() : kernel_wide();
}

static int library(void) {
  int values[64];
  for (int i = 0; i < 64; i++) values[i] = 2;
  return sum_of_squares(values, 64) != 256;
}

static int generate(void) {
  const unsigned char add_and_return[] = {0xc5, 0xfd, 0xfe, 0xc0, 0xc3};
  void *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE *map = fopen(path, "w");
  fprintf(map, "no address\n%lx %zx jit add\n%lx", (size_t)code, sizeof add_and_return, (size_t)code + 64);
  fclose(map);
  ((void (*)(void))memcpy(code, add_and_return, sizeof add_and_return))();
  return 0;
}

static int print_cpus(void) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  return printf("cpus %ld %d\n", sysconf(_SC_NPROCESSORS_ONLN), CPU_COUNT(&allowed)) < 0;
}

// Libraries divide by these numbers.
static int check_topology(void) {
  unsigned a, b, c, d, zeros = 0;
  for (unsigned leaf = 0xb; leaf <= __get_cpuid_max(0, 0) && leaf <= 0x1f; leaf += 0x14) {
    for (int level = 0; level < 2; level++) {
      __cpuid_count(leaf, level, a, b, c, d);
      zeros += (b & 0xffff) == 0;
    }
  }
  return zeros || sysconf(_SC_LEVEL1_DCACHE_SIZE) <= 0 || sysconf(_SC_LEVEL2_CACHE_SIZE) <= 0;
}

// Only the first element is live, and the others lie in a page that cannot be read.
static int broadcast_at_a_page_end(void) {
  char *pages = mmap(0, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + 4096, 4096, PROT_NONE);
  __asm__ volatile("kmovw %1, %%k1; vbroadcastf32x4 (%0), %%zmm0%{%%k1%}; vbroadcasti64x4 (%0), %%zmm0%{%%k1%}"
                   ::"r"(pages + 4088), "r"(1));
  return 0;
}

static const struct {
  const char *name;
  int (*run)(void);
} kSteps[] = {
    {"libc", copy_with_libc}, {"avx2", kernel_avx2}, {"narrow", kernel_narrow},
    {"wide", kernel_wide},    {"trap", trap},        {"misaligned", kernel_misaligned},
    {"probe", probe},         {"library", library},  {"generate", generate},
    {"cpus", print_cpus},     {"topology", check_topology}, {"broadcast", broadcast_at_a_page_end},
};

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    for (size_t step = 0; step < sizeof kSteps / sizeof *kSteps; step++) {
      if (!strcmp(argv[i], kSteps[step].name) && kSteps[step].run()) return 1;
    }
  }
  return 0;
}
