#include <gtest/gtest.h>

TEST(Bounds, Trap) { EXPECT_DEATH(__builtin_trap(), ""); }
TEST(Bounds, Fault) { EXPECT_DEATH(*static_cast<volatile int *>(nullptr) = 1, ""); }
TEST(Kernel, Adds) { asm volatile("vpaddd %ymm0, %ymm0, %ymm0; vzeroupper"); }
