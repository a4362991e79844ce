/* Compares the dispatched kernel with the plain loop, at every length and alignment up to several vectors. */
#include <stdio.h>
#include <stdlib.h>

#include "dot.h"

enum { LONGEST = 200, OFFSETS = 32 };

static int8_t a[LONGEST + OFFSETS], b[LONGEST + OFFSETS];

static int agrees(const char *inputs) {
  for (int offset = 0; offset < OFFSETS; offset++) {
    for (int count = 0; count <= LONGEST; count++) {
      const int32_t got = dot(a + offset, b, count), expected = dot_scalar(a + offset, b, count);
      if (got == expected) continue;
      printf("%d %s bytes at offset %d: got %d, expected %d\n", count, inputs, offset, got, expected);
      return 0;
    }
  }
  return 1;
}

int main(void) {
  for (size_t i = 0; i < sizeof a; i++) a[i] = b[i] = INT8_MIN;
  const int has_extremes = agrees("lowest");
  for (size_t i = 0; i < sizeof a; i++) {
    a[i] = (int8_t)rand();
    b[i] = (int8_t)rand();
  }
  return !(agrees("random") && has_extremes);
}
