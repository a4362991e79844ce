/* Calls other_calls.S. With `bad` each call breaks a rule, in a child that ends before the damage matters. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void bad_register(long), good_register(long), bad_float_register(long), bad_rounding(long);
void load(char *), store(char *);

#define IN_A_CHILD(...) \
  if (!fork()) { \
    __VA_ARGS__; \
    _exit(0); \
  } \
  wait(NULL)

int main(int count, char **arguments) {
  const int lack = count > 1 && !strcmp(arguments[1], "bad");
  /* After many returns by the short way, the long one must still be watched. */
  for (int i = 0; i < 300; i++) {
    bad_register(0);
    good_register(i % 2);
  }
  load((char *)calloc(1, 19 - lack) + 3);
  store(malloc(16 - lack));
  if (!lack) return 0;
  IN_A_CHILD(bad_register(1));
  void (*volatile by_pointer)(long) = bad_float_register;
  IN_A_CHILD(by_pointer(1));
  IN_A_CHILD(bad_rounding(1));
}
