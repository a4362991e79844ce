// The oracle, on cases small enough to work out in a comment.
#include "oracle.hpp"

#include <gtest/gtest.h>

#include <vector>

namespace {

using Cells = std::vector<int32_t>;
using Signed = std::vector<int8_t>;
using Unsigned = std::vector<uint8_t>;

template <typename A>
Cells product(const Gemm &g, const std::vector<A> &a, const Signed &b, Cells c, const Cells &oc = {0}) {
    EXPECT_TRUE(oracle(g, a.data(), b.data(), c.data(), oc.data()));
    return c;
}

// | 1 2 3 |   |  7  -8 |   | 7 - 18 + 33   -8 + 20 + 36 |   | 22 48 |
// | 4 5 6 | x | -9  10 | = | 28 - 45 + 66  -32 + 50 + 72 | = | 49 90 |
//             | 11  12 |
const Unsigned A{1, 2, 3, 4, 5, 6};
const Signed B{7, -8, -9, 10, 11, 12};
const Cells AB{22, 48, 49, 90};
const Gemm PLAIN{.m = 2, .n = 2, .k = 3, .lda = 3, .ldb = 2, .ldc = 2};

// With A = [1], the sums are the elements of B.
Cells scaled(float alpha, float beta, const Signed &sums, const Cells &c, int32_t offset = 0) {
    const int64_t n = sums.size();
    const Gemm g{.m = 1, .n = n, .k = 1, .alpha = alpha, .beta = beta, .lda = 1, .ldb = n, .ldc = n};
    return product(g, Unsigned{1}, sums, c, {offset});
}

TEST(oracle, multiplies_and_ignores_the_old_c) { EXPECT_EQ(product(PLAIN, A, B, {9, 9, 9, 9}), AB); }

TEST(oracle, transposes_a) {
    for (char letter : {'T', 't'}) {
        Gemm g = PLAIN;
        g.transa = letter, g.lda = 2;
        EXPECT_EQ(product(g, Unsigned{1, 4, 2, 5, 3, 6}, B, Cells(4)), AB);
    }
}

TEST(oracle, transposes_b) {
    for (char letter : {'T', 't'}) {
        Gemm g = PLAIN;
        g.transb = letter, g.ldb = 3;
        EXPECT_EQ(product(g, A, {7, -9, 11, -8, 10, 12}, Cells(4)), AB);
    }
}

TEST(oracle, skips_padding) {
    Gemm g = PLAIN;
    g.lda = 4, g.ldb = 3, g.ldc = 3;
    EXPECT_EQ(product(g, Unsigned{1, 2, 3, 99, 4, 5, 6}, {7, -8, 99, -9, 10, 99, 11, 12}, Cells(6, -1)),
              (Cells{22, 48, -1, 49, 90, -1}));
}

TEST(oracle, reads_a_by_its_signedness) {
    const Gemm g{.m = 1, .n = 1, .k = 2, .lda = 2, .ldb = 1, .ldc = 1};
    // The same bits: 2 * 255 * -128, which 16 bits cannot hold, and 2 * -1 * -128.
    EXPECT_EQ(product(g, Unsigned{255, 255}, {-128, -128}, {0}), Cells{-65280});
    EXPECT_EQ(product(g, Signed{-1, -1}, {-128, -128}, {0}), Cells{256});
}

TEST(oracle, subtracts_zero_points) {
    const Gemm g{.m = 1, .n = 1, .k = 2, .lda = 2, .ldb = 1, .ldc = 1, .oa = 200, .ob = -3};
    // (0 - 200) * (127 + 3) + (205 - 200) * (-10 + 3) = -26000 - 35
    EXPECT_EQ(product(g, Unsigned{0, 205}, {127, -10}, {0}), Cells{-26035});
}

TEST(oracle, picks_the_offset_by_letter) {
    const std::pair<const char *, Cells> answers[] = {
        {"Ff", {122, 148, 149, 190}}, {"Rr", {122, 248, 149, 290}}, {"Cc", {122, 148, 249, 290}}};
    for (const auto &[letters, answer] : answers) {
        for (char letter : std::string_view(letters)) {
            Gemm g = PLAIN;
            g.offsetc = letter;
            EXPECT_EQ(product(g, A, B, Cells(4), {100, 200}), answer) << letter;
        }
    }
}

TEST(oracle, scales_the_sum_and_c_but_not_the_offset) {
    // 2 * 5 - 3 * 10 + 1, and 2 * -7 - 3 * -20 + 1
    EXPECT_EQ(scaled(2, -3, {5, -7}, {10, -20}, 1), (Cells{-19, 47}));
}

TEST(oracle, rounds_to_nearest) {
    // 0.25, 0.75, -0.25, -0.75
    EXPECT_EQ(scaled(0.25f, 0, {1, 3, -1, -3}, Cells(4)), (Cells{0, 1, 0, -1}));
}

TEST(oracle, rounds_ties_to_even) {
    // 0.5, 1.5, 2.5, -0.5, -1.5, -2.5
    EXPECT_EQ(scaled(0.5f, 0, {1, 3, 5, -1, -3, -5}, Cells(6)), (Cells{0, 2, 2, 0, -2, -2}));
}

TEST(oracle, rounds_once_at_the_end) {
    // 0.5 + 1 and 1.5 + 1 are ties; rounding before the offset would give 1 and 3.
    EXPECT_EQ(scaled(0.5f, 0, {1, 3}, Cells(2), 1), (Cells{2, 2}));
    // 0.5 + 0.5; rounding each would give 0.
    EXPECT_EQ(scaled(0.5f, 0.5f, {1}, {1}), Cells{1});
}

TEST(oracle, saturates_at_both_ends) {
    // 2^30 times 1, 2, -2 and -3
    EXPECT_EQ(scaled(0x1p30f, 0, {1, 2, -2, -3}, Cells(4)), (Cells{1 << 30, INT32_MAX, INT32_MIN, INT32_MIN}));
    // The last of these needs all 31 bits, which a float does not have.
    EXPECT_EQ(scaled(1, 1, {1, -1, -1}, {INT32_MAX, INT32_MIN, INT32_MAX}),
              (Cells{INT32_MAX, INT32_MIN, INT32_MAX - 1}));
}

TEST(oracle, saturates_after_the_offset) {
    // 2^31 - 10 fits, though 2^31 does not.
    EXPECT_EQ(scaled(0x1p30f, 0, {2}, {0}, -10), Cells{2147483638});
    EXPECT_EQ(scaled(1, 0, {1}, {0}, INT32_MAX), Cells{INT32_MAX});
}

}  // namespace
