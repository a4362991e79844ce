#include <gtest/gtest.h>

namespace lanes {
void combine(int level, int sign, int* a, const int* b);
}

static int combined(int sign) {
  int a[16] = {5}, b[16] = {3};
  lanes::combine(__builtin_cpu_supports("avx512f") != 0, sign, a, b);
  return a[0];
}

TEST(Lanes, Add) { EXPECT_EQ(combined(1), 8); }
TEST(Lanes, Sub) { EXPECT_EQ(combined(-1), 2); }
