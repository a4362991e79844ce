// `traps NAME` is a test that fails or ends oddly under a mutant. Only `check` checks the kernel's result.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int is_ascii(const char* text, size_t n);

int main(int argc, char** argv) {
  const char text[32] = "plain";
  const char* name = argc > 1 ? argv[1] : "";
  if (!strcmp(name, "hang")) {
    while (!is_ascii(text, sizeof text)) continue;
  } else if (!strcmp(name, "crash")) {
    return *(volatile const char*)(is_ascii(text, sizeof text) ? text : NULL) != 'p';
  } else if (!strcmp(name, "xfail")) {
    printf("1..2\nok 1 - runs # %d\nnot ok 2 - known\n", is_ascii(text, sizeof text));
    return 1;
  } else if (!strcmp(name, "order")) {  // It speaks like googletest, and fails when a filter leaves out its set-up.
    if (getenv("GTEST_FILTER")) {
      is_ascii(text, sizeof text);
      return 1;
    }
    sleep(2);
    puts("[ RUN      ] Text.Second");
    fflush(stdout);
    is_ascii(text, sizeof text);
  } else if (!strcmp(name, "check")) {
    return !is_ascii(text, sizeof text);
  } else if (!strcmp(name, "print")) {
    printf("%d\n", __builtin_cpu_supports("avx2") ? is_ascii(text, sizeof text) : 1);
  } else if (!strcmp(name, "skip")) {
    printf("1..2\nok 1 - runs\nok 2 - fast%s\n", is_ascii(text, sizeof text) ? "" : " # SKIP its self-test failed");
  } else if (!strcmp(name, "death")) {
    raise(SIGSEGV);
  } else if (!strcmp(name, "often")) {
    for (int i = 0; i < 5000000; i++) is_ascii(text, sizeof text);
  }
  return 0;
}
