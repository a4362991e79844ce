#include "dot.h"

#include <sys/auxv.h>

int32_t dot_scalar(const int8_t *a, const int8_t *b, size_t count) {
  int32_t sum = 0;
  for (size_t i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

int32_t dot(const int8_t *a, const int8_t *b, size_t count) {
  const unsigned long features = getauxval(AT_HWCAP);
  if (features & HWCAP_LOONGARCH_LASX) return dot_lasx(a, b, count);
  if (features & HWCAP_LOONGARCH_LSX) return dot_lsx(a, b, count);
  return dot_scalar(a, b, count);
}
