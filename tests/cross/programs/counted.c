/* Cases for the counter. Each runs one marked instruction, which nothing else here uses, a known number of times. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __aarch64__
#define MARK ".arch_extension dotprod\n sdot v0.4s, v1.16b, v2.16b\n"
#define LOAD "ldr x0, [%0]\n"
#define SCRATCH "x0", "v0"
#else
#define MARK ".option push\n .option arch, +zbb\n cpopw a0, a0\n .option pop\n"
#define LOAD "ld a0, 0(%0)\n"
#define SCRATCH "a0"
#endif

static sigjmp_buf back;
static char *self;

__attribute__((noinline)) static void *kernel(void *times) {
  for (long i = 0; i < (long)times; i++) __asm__ volatile(MARK ::: SCRATCH);
  return NULL;
}

static void fault_between_marks(void) { __asm__ volatile(MARK LOAD MARK MARK ::"r"(8L) : SCRATCH); }
static void recover(int signal) { siglongjmp(back, signal); }
static void give_up(int signal) { _exit(write(STDERR_FILENO, "fatal\n", 6) ? 2 : signal); }
static void leave_quietly(int signal) { _exit(signal); }
static void *exec_again(void *unused) { return execle(self, "again", "plain", NULL, (char *[]){unused}) ? self : NULL; }

static void threads(void) {
  for (int round = 0; round < 2; round++) {
    pthread_t ids[20];
    for (int i = 0; i < 20; i++) pthread_create(&ids[i], NULL, kernel, (void *)100000);
    for (int i = 0; i < 20; i++) pthread_join(ids[i], NULL);
  }
}

/* The grandchild runs code that only its dead grandparent translated. */
static void orphan(void) {
  int done[2];
  char nothing;
  if (pipe(done) || fork()) {
    close(done[1]);
    exit(read(done[0], &nothing, 1));
  }
  if (fork() == 0) kernel((void *)1000);
}

static void exec_from_thread(void) {
  pthread_t id;
  pthread_create(&id, NULL, exec_again, NULL);
  pthread_join(id, NULL);
}

static void generated(void) {
  extern char first[], last[];
  __asm__(".pushsection .rodata\n .balign 4\n .globl first, last\n first: " MARK "ret\n last:\n .popsection");
  char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, first, last - first);
  __builtin___clear_cache(code, code + (last - first));
  ((void (*)(void))code)();
}

int main(int count, char **arguments) {
  const char *name = count > 1 ? arguments[1] : "";
  pid_t child;
  self = arguments[0];
#define CASE(text) if (!strcmp(name, text))
  CASE("handled") signal(SIGILL, give_up);
  CASE("quiet") signal(SIGILL, leave_quietly);
  CASE("googletest") fputs("[ RUN      ] Dot.Products\n", stdout), fflush(stdout);
  CASE("pytest") setenv("PYTEST_CURRENT_TEST", "test_dot.py::test_it[a b] (call)", 1);
  kernel((void *)1000);
  CASE("threads") threads();
  CASE("fork") fork(), kernel((void *)1000), wait(NULL);
  CASE("orphan") orphan();
  CASE("exec") exec_from_thread();
  CASE("fexecve") fexecve(open(self, O_RDONLY | O_CLOEXEC), (char *[]){"again", NULL}, environ);
  CASE("spawn") posix_spawn(&child, self, NULL, NULL, (char *[]){self, NULL}, environ), wait(NULL);
  CASE("system") return system("./counted | cat");
  CASE("generated") generated();
  CASE("segv") fault_between_marks();
  CASE("recovered") {
    signal(SIGSEGV, recover);
    for (volatile int i = 0; i < 5; i++) if (!sigsetjmp(back, 1)) fault_between_marks();
  }
  CASE("term") raise(SIGTERM);
  CASE("kill") raise(SIGKILL);
  CASE("wait") puts("ready"), fflush(stdout), pause();
  CASE("arguments") for (int i = 0; i < count; i++) printf("<%s>", arguments[i]);
}
