/* Runs a vector kernel, and then ends in the way that its argument names. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __x86_64__
#define ADD "vpaddd %ymm0, %ymm0, %ymm0"
#define MULTIPLY "vpmulld %ymm0, %ymm0, %ymm0"
#else
#define ADD ".arch_extension sve\n add z0.s, z0.s, z0.s"
#define MULTIPLY ".arch_extension sve\n sdot z0.s, z1.b, z1.b"
#endif

__attribute__((noinline)) void add(void) { asm volatile(ADD); }
__attribute__((noinline)) void multiply(void) { asm volatile(MULTIPLY); }
__attribute__((noinline)) void fault(void) { *(volatile int *)8 = 1; }

static sigjmp_buf back;
static void jump_back(int number) { siglongjmp(back, number); }

static void leave(int number) { _exit(0); }

static int died(pid_t child) {
  int status;
  return waitpid(child, &status, 0) == child && WIFSIGNALED(status);
}

static void wait_for_file(const char *path) {
  while (access(path, F_OK)) usleep(10000);
}

int main(int count, char **arguments) {
  const char *how = count > 1 ? arguments[1] : "";
  pid_t child;
  add();
  if (!strcmp(how, "fault")) fault();
  if (!strcmp(how, "abort")) abort();
  if (!strcmp(how, "raise")) raise(SIGFPE);
  if (!strcmp(how, "null")) ((void (*volatile)(void)){0})();
  if (!strcmp(how, "raise-illegal")) raise(SIGILL);
  if (!strcmp(how, "trap")) __builtin_trap();
  if (!strcmp(how, "multiply")) multiply();
  if (!strcmp(how, "await")) wait_for_file("ready");
  if (!strcmp(how, "probe")) {
    signal(SIGSEGV, jump_back);
    if (!sigsetjmp(back, 1)) fault();
  }
  if (!strcmp(how, "death-test")) {
    if (!(child = fork())) abort();
    return !died(child);
  }
  if (!strcmp(how, "drive")) {
    if (!(child = vfork())) _exit(execv(arguments[2], arguments + 2));
    return !died(child);
  }
  if (!strcmp(how, "orphan")) {
    pid_t parent = getpid();
    if (fork()) return 0;
    while (getppid() == parent) usleep(10000);
    fault();
  }
  if (!strcmp(how, "stop-server")) {
    if (!(child = fork())) _exit(execl(arguments[0], arguments[0], "serve", NULL));
    wait_for_file("ready");
    return kill(child, SIGTERM) || !died(child);
  }
  if (!strcmp(how, "serve")) {
    if (count > 2) signal(SIGTERM, leave);
    multiply();
    fclose(fopen("ready", "w"));
    pause();
  }
  return 0;
}
