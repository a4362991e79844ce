void combine(int level, int sign, int *a, const int *b);

int main(void) {
  int a[64] = {5}, b[64] = {3}, level = __builtin_cpu_supports("avx512f") != 0;
  combine(level, 1, a, b);
  if (a[0] != 8) return 1;
  combine(level, -1, a, b);
  return a[0] != 5;
}
