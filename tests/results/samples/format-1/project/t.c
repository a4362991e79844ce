void add_avx2(void *, int), add_avx512(void *);
int main(void) {
  _Alignas(64) int p[64] = {0};
  __asm__ volatile("vpaddd %ymm0, %ymm0, %ymm0");
  if (__builtin_cpu_supports("avx512f")) add_avx512(p);
  else add_avx2(p, 0);
}
