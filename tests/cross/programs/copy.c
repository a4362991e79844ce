/* It has no vector code of its own, but the C library copies with SVE or NEON. */
#include <stdio.h>
#include <string.h>

int main(void) {
  static char from[4096], to[4096];
  for (volatile int size = 0; size < 1000; size++) memcpy(to, memset(from, 'x', size), size);
  printf("%zu %f\n", strlen(to), strlen(from) / 3.0);
}
