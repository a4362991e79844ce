/* Mistakes that only a strict chip shows. The first argument names one, and a second argument mends it. */
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SAMPLE_SIZE = 8, PAGE = 65536, ANY_ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC };

/* strict.S has these. */
extern const char returns_one[], returns_two[];
void wrong_stack(void), right_stack(void), wrong_key(void), never_signed(void), signed_return(void);
void without_pad(void), with_pad(void), read_cycles(void), read_time(void);
void load_words(char *), load_bytes(char *), load_strided(char *, long), load_indexed(char *, long);
void load_whole(char *), load_masked_off(char *);

static int is_mended;
static char *code;

static int run_code(void) { return ((int (*)(void))code)(); }

static void write_code(const char *sample, int is_flushed) {
  memcpy(code, sample, SAMPLE_SIZE);
  if (is_flushed) __builtin___clear_cache(code, code + SAMPLE_SIZE);
}

static void map_code(int protection) { code = mmap(NULL, PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

static int write_once(void) {
  map_code(ANY_ACCESS);
  write_code(returns_one, is_mended);
  return run_code() != 1;
}

static int write_again(void) {
  map_code(ANY_ACCESS);
  write_code(returns_one, 1);
  if (run_code() != 1) return 1;
  write_code(returns_two, is_mended);
  return run_code() != 2;
}

/* Linux flushes a page when it first becomes executable, and only then. */
static int protect_again(void) {
  map_code(PROT_READ | PROT_WRITE);
  write_code(returns_one, 0);
  mprotect(code, PAGE, PROT_READ | PROT_EXEC);
  if (run_code() != 1) return 1;
  mprotect(code, PAGE, PROT_READ | PROT_WRITE);
  write_code(returns_two, is_mended);
  mprotect(code, PAGE, PROT_READ | PROT_EXEC);
  return run_code() != 2;
}

static void *await_two(void *unused) {
  while (run_code() != 2) usleep(1000);
  return unused;
}

/* Another thread runs the code between the write and its flush. */
static int patch_running_code(void) {
  pthread_t runner;
  map_code(ANY_ACCESS);
  write_code(returns_one, 1);
  pthread_create(&runner, NULL, await_two, NULL);
  *(volatile uint32_t *)code = *(const uint32_t *)returns_two;
  usleep(50000);
  if (is_mended) __builtin___clear_cache(code, code + sizeof(uint32_t));
  return pthread_join(runner, NULL);
}

/* A child adds code to a shared page and flushes it, which is enough. The mistake comes afterwards, in private memory. */
static int share_code(void) {
  code = mmap(NULL, PAGE, ANY_ACCESS, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  write_code(returns_one, 1);
  if (run_code() != 1) return 1;
  code += 1024;
  if (!fork()) {
    write_code(returns_two, 1);
    _exit(0);
  }
  wait(NULL);
  if (run_code() != 2) return 1;
  return write_again();
}

static int allocate(void) {
  long grain = is_mended ? sysconf(_SC_PAGESIZE) : 4096;
  map_code(PROT_READ | PROT_WRITE);
  return mprotect(code + grain % PAGE, grain, PROT_READ) != 0;
}

static void use_assembly(const char *name) {
#ifdef __aarch64__
  void (*volatile target)(void) = is_mended ? with_pad : without_pad;
  if (!strcmp(name, "stack")) (is_mended ? right_stack : wrong_stack)();
  if (!strcmp(name, "key")) (is_mended ? signed_return : wrong_key)();
  if (!strcmp(name, "unsigned")) (is_mended ? right_stack : never_signed)();
  if (!strcmp(name, "pad")) {
    mprotect((void *)((uintptr_t)target & -4096), 4096, PROT_READ | PROT_EXEC | PROT_BTI);
    target();
  }
#else
  static _Alignas(64) char data[256];
  if (!strcmp(name, "cycles")) (is_mended ? read_time : read_cycles)();
  if (!strcmp(name, "words")) (is_mended ? load_bytes : load_words)(data + 2);
  if (!strcmp(name, "masked")) (is_mended ? load_masked_off : load_words)(data + 2);
  if (!strcmp(name, "whole")) load_whole(data + (is_mended ? 4 : 2));
  if (!strcmp(name, "strided")) load_strided(data, is_mended ? 8 : 6);
  if (!strcmp(name, "indexed")) load_indexed(data, is_mended ? 8 : 6);
#endif
}

int main(int count, char **arguments) {
  const char *name = arguments[1];
  is_mended = count > 2;
  if (!strcmp(name, "once")) return write_once();
  if (!strcmp(name, "again")) return write_again();
  if (!strcmp(name, "protected")) return protect_again();
  if (!strcmp(name, "running")) return patch_running_code();
  if (!strcmp(name, "shared")) return share_code();
  if (!strcmp(name, "pages")) return allocate();
  use_assembly(name);
}
