// The reference for oneDNN's int8 GEMM, on row-major matrices:
//
//   sum    = sum over k of (op(A)[m,k] - oa) * (op(B)[k,n] - ob)
//   C[m,n] = round(saturate(alpha * sum + beta * C[m,n] + offset))
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>

// Every argument of dnnl_gemm_u8s8s32 and dnnl_gemm_s8s8s32 but the buffers.
struct Gemm {
    char transa = 'N', transb = 'N', offsetc = 'F';
    int64_t m = 0, n = 0, k = 0;
    float alpha = 1, beta = 0;
    int64_t lda = 0, ldb = 0, ldc = 0;
    int oa = 0, ob = 0;
};

inline bool is_one_of(char letter, std::string_view letters) {
    return letters.find(letter) != letters.npos;
}

inline bool transposes(char letter) { return is_one_of(letter, "Tt"); }

inline bool is_valid(const Gemm &g) {
    auto holds_row = [](int64_t ld, int64_t row) { return ld >= std::max<int64_t>(row, 1); };
    return is_one_of(g.transa, "NnTt") && is_one_of(g.transb, "NnTt") && is_one_of(g.offsetc, "FfRrCc")
        && g.m >= 0 && g.n >= 0 && g.k >= 0
        && holds_row(g.lda, transposes(g.transa) ? g.m : g.k)
        && holds_row(g.ldb, transposes(g.transb) ? g.k : g.n)
        && holds_row(g.ldc, g.n);
}

// In the default rounding mode, nearbyint takes a tie to the even neighbour.
inline int32_t saturate_and_round(double value) {
    using limits = std::numeric_limits<int32_t>;
    return static_cast<int32_t>(std::nearbyint(std::clamp<double>(value, limits::min(), limits::max())));
}

inline int64_t offset_index(char offsetc, int64_t m, int64_t n) {
    if (is_one_of(offsetc, "Rr")) return n;
    return is_one_of(offsetc, "Cc") ? m : 0;
}

// Returns false, and leaves C alone, where the parameters are invalid.
template <typename A>
bool oracle(const Gemm &g, const A *a, const int8_t *b, int32_t *c, const int32_t *oc) {
    if (!is_valid(g)) return false;
    const bool ta = transposes(g.transa), tb = transposes(g.transb);
    const int64_t a_per_m = ta ? 1 : g.lda, a_per_k = ta ? g.lda : 1;
    const int64_t b_per_k = tb ? 1 : g.ldb, b_per_n = tb ? g.ldb : 1;
    for (int64_t m = 0; m < g.m; m++) {
        for (int64_t n = 0; n < g.n; n++) {
            double sum = 0;
            for (int64_t k = 0; k < g.k; k++)
                sum += (a[m * a_per_m + k * a_per_k] - g.oa) * (b[k * b_per_k + n * b_per_n] - g.ob);
            int32_t &cell = c[m * g.ldc + n];
            const double old = g.beta == 0 ? 0 : static_cast<double>(g.beta) * cell;
            cell = saturate_and_round(g.alpha * sum + old + oc[offset_index(g.offsetc, m, n)]);
        }
    }
    return true;
}
