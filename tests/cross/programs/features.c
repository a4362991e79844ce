/* Prints what the system says of the chip, and then tries each function that probes.S lists. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

extern struct {
  const char *name;
  void (*run)(void);
} probes[];

static sigjmp_buf back;

static void recover(int signal) { siglongjmp(back, signal); }

static void describe(void) {
#ifdef __aarch64__
  int bytes = prctl(PR_SVE_GET_VL);
  if (bytes < 0) bytes = prctl(PR_SME_GET_VL);
  printf("%lu %lu %d\n", getauxval(AT_HWCAP), getauxval(AT_HWCAP2), bytes < 0 ? 0 : (bytes & PR_SVE_VL_LEN_MASK) * 8);
#elif defined(__riscv)
  enum { EXTENSIONS = 4, HAS_VECTORS = 4 };
  long pair[2] = {EXTENSIONS, 0}, bytes = 0;
  syscall(SYS_riscv_hwprobe, pair, 1, 0, NULL, 0);
  if (pair[1] & HAS_VECTORS) __asm__("csrr %0, 0xc22" : "=r"(bytes));
  printf("%lu 0 %ld\n", pair[1], bytes * 8);
#else
  printf("%lu %lu 0\n", getauxval(AT_HWCAP), getauxval(AT_HWCAP2));
#endif
}

int main(void) {
  describe();
  signal(SIGILL, recover);
  for (volatile int i = 0; probes[i].name; i++) {
    if (sigsetjmp(back, 1)) continue;
    probes[i].run();
    printf("%s\n", probes[i].name);
  }
}
