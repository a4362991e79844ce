enum { LANES = 64, SUB_NEEDS_LEVEL = 2 };

void add_avx512(int *a, const int *b);
void sub_avx512(int *a, const int *b);

void combine(int level, int sign, int *a, const int *b) {
  if (sign > 0 && level >= 1) {
    add_avx512(a, b);
  } else if (sign < 0 && level >= SUB_NEEDS_LEVEL) {
    sub_avx512(a, b);
  } else {
    for (int i = 0; i < LANES; i++) a[i] += sign * b[i];
  }
}
