constexpr int SUB_NEEDS_LEVEL = 2;
using Vector = int __attribute__((vector_size(64), aligned(4)));

namespace lanes {

template <int Sign>
[[gnu::target("avx512f")]] void combine_wide(int* a, const int* b) {
  *reinterpret_cast<Vector*>(a) += Sign * *reinterpret_cast<const Vector*>(b);
}

void combine(int level, int sign, int* a, const int* b) {
  if (sign > 0 && level >= 1) return combine_wide<1>(a, b);
  if (sign < 0 && level >= SUB_NEEDS_LEVEL) return combine_wide<-1>(a, b);
  for (int i = 0; i < 16; i++) a[i] += sign * b[i];
}

}  // namespace lanes
