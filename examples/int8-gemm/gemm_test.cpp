// Compares oneDNN with the reference in oracle.hpp. A case is named FUNCTION.RANGE_ZEROPOINTS_SCENARIO, such as
// u8s8s32.full_nozp_size_64x64x256, because those three decide which kernels get it right.
#include <dnnl.h>
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "oracle.hpp"
#include "scenarios.hpp"

namespace {

dnnl_status_t onednn(const Gemm &g, const uint8_t *a, const int8_t *b, int32_t *c, const int32_t *oc) {
    return dnnl_gemm_u8s8s32(g.transa, g.transb, g.offsetc, g.m, g.n, g.k, g.alpha, a, g.lda, g.oa, b, g.ldb,
                             g.ob, g.beta, c, g.ldc, oc);
}

dnnl_status_t onednn(const Gemm &g, const int8_t *a, const int8_t *b, int32_t *c, const int32_t *oc) {
    return dnnl_gemm_s8s8s32(g.transa, g.transb, g.offsetc, g.m, g.n, g.k, g.alpha, a, g.lda, g.oa, b, g.ldb,
                             g.ob, g.beta, c, g.ldc, oc);
}

// mt19937's output is fixed by the standard; that of the distributions is not.
template <typename T>
std::vector<T> random_values(std::mt19937 &random, int64_t count, int bits) {
    const int least = std::is_signed_v<T> ? -(1 << (bits - 1)) : 0;
    std::vector<T> values(count);
    for (T &value : values) value = static_cast<T>(least + static_cast<int>(random() >> (32 - bits)));
    return values;
}

Gemm with_leading_dimensions(const Scenario &s) {
    Gemm g = s.gemm;
    g.lda = std::max<int64_t>(transposes(g.transa) ? g.m : g.k, 1) + s.padding.a;
    g.ldb = std::max<int64_t>(transposes(g.transb) ? g.k : g.n, 1) + s.padding.b;
    g.ldc = std::max<int64_t>(g.n, 1) + s.padding.c;
    return g;
}

// Scaling rounds up to three times where the oracle rounds once, so results may differ by 2. A kernel that
// scales in float keeps 24 bits, and so saturates at 2147483520.
double tolerance(const Gemm &g, int32_t expected) {
    if (g.alpha == 1 && (g.beta == 0 || g.beta == 1)) return 0;
    return 2 + std::abs(static_cast<double>(expected)) * 0x1p-24;
}

// Compares whole buffers: what lies before, between and after the rows of C must not change.
testing::AssertionResult agree(const Gemm &g, int64_t start, const std::vector<int32_t> &actual,
                               const std::vector<int32_t> &expected) {
    int64_t wrong = 0;
    testing::Message first;
    for (int64_t i = 0; i < std::ssize(actual); i++) {
        const int64_t m = (i - start) / g.ldc, n = (i - start) % g.ldc;
        const bool inside = i >= start && m < g.m && n < g.n;
        const double error = std::abs(static_cast<double>(actual[i]) - expected[i]);
        if (error <= (inside ? tolerance(g, expected[i]) : 0) || wrong++) continue;
        if (inside) first << "C[" << m << "," << n << "]";
        else first << "the padding at " << i;
        first << " is " << actual[i] << ", not " << expected[i];
    }
    if (!wrong) return testing::AssertionSuccess();
    return testing::AssertionFailure() << wrong << " wrong of " << g.m * g.n << "; " << first;
}

template <typename A>
void check_product(const Scenario &s, int bits) {
    const Gemm g = with_leading_dimensions(s);
    std::mt19937 random(1);
    const auto a = random_values<A>(random, s.start.a + (transposes(g.transa) ? g.k : g.m) * g.lda + 1, bits);
    const auto b = random_values<int8_t>(random, s.start.b + (transposes(g.transb) ? g.n : g.k) * g.ldb, bits);
    const auto oc = s.with_offsets ? random_values<int32_t>(random, std::max(g.m, g.n), 16) : std::vector{0};
    auto expected = random_values<int32_t>(random, s.start.c + (g.m + 1) * g.ldc, 20);
    auto actual = expected;

    ASSERT_TRUE(oracle(g, &a[s.start.a], &b[s.start.b], &expected[s.start.c], oc.data()));
    ASSERT_EQ(onednn(g, &a[s.start.a], &b[s.start.b], &actual[s.start.c], oc.data()), dnnl_success);
    EXPECT_TRUE(agree(g, s.start.c, actual, expected));
}

template <typename A>
void check_refusal(void (*spoil)(Gemm &)) {
    Gemm g{.m = 5, .n = 3, .k = 4, .lda = 4, .ldb = 3, .ldc = 3};
    ASSERT_TRUE(is_valid(g));
    spoil(g);
    const std::vector<A> a(64, 1);
    const std::vector<int8_t> b(64, 1);
    const std::vector<int32_t> untouched(64, -1), oc(64);
    auto c = untouched;
    EXPECT_FALSE(oracle(g, a.data(), b.data(), c.data(), oc.data()));
    EXPECT_EQ(onednn(g, a.data(), b.data(), c.data(), oc.data()), dnnl_invalid_arguments);
    EXPECT_EQ(c, untouched);
}

const std::pair<const char *, void (*)(Gemm &)> MISTAKES[] = {
    {"small_lda", [](Gemm &g) { g.lda--; }},
    {"small_ldb", [](Gemm &g) { g.ldb--; }},
    {"small_ldc", [](Gemm &g) { g.ldc--; }},
    {"small_lda_once_transposed", [](Gemm &g) { g.transa = 'T'; }},
    {"small_ldb_once_transposed", [](Gemm &g) { g.transb = 'T'; }},
    {"unknown_transa", [](Gemm &g) { g.transa = 'X'; }},
    {"unknown_transb", [](Gemm &g) { g.transb = 'X'; }},
    {"unknown_offsetc", [](Gemm &g) { g.offsetc = 'X'; }},
    {"negative_m", [](Gemm &g) { g.m = -1; }},
    {"negative_n", [](Gemm &g) { g.n = -1; }},
    {"negative_k", [](Gemm &g) { g.k = -1; }},
};

struct Check : testing::Test {
    explicit Check(std::function<void()> body) : body(std::move(body)) {}
    void TestBody() override { body(); }
    std::function<void()> body;
};

void add_case(const char *function, const std::string &name, std::function<void()> body) {
    testing::RegisterTest(function, name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [body] { return new Check(body); });
}

template <typename A>
void add_cases(const char *function) {
    for (const Scenario &s : scenarios()) {
        const std::string name = (s.gemm.oa || s.gemm.ob ? "zp_" : "nozp_") + s.name;
        if (s.in_7bit) add_case(function, "7bit_" + name, [s] { check_product<A>(s, 7); });
        if (s.in_full) add_case(function, "full_" + name, [s] { check_product<A>(s, 8); });
    }
    for (const auto &[name, spoil] : MISTAKES)
        add_case(function, std::string("refuses_") + name, [spoil] { check_refusal<A>(spoil); });
}

}  // namespace

int main(int argc, char **argv) {
    testing::InitGoogleTest(&argc, argv);
    add_cases<uint8_t>("u8s8s32");
    add_cases<int8_t>("s8s8s32");
    return RUN_ALL_TESTS();
}
