// Lists the products that oneDNN must compute. Each scenario runs for both u8s8s32 and s8s8s32.
#pragma once

#include <string>
#include <vector>

#include "oracle.hpp"

struct Scenario {
    std::string name;
    // Its leading dimensions are left out: they follow from the sizes and the padding.
    Gemm gemm;
    // Unused elements after each row, and before the first, of A, B and C.
    struct { int64_t a = 0, b = 0, c = 0; } padding = {}, start = {};
    bool with_offsets = false;
    // Full-range values are used only where a 16-bit overflow can show, so each such case tells chips apart.
    bool in_7bit = true, in_full = true;
};

// An AMX tile is 16 rows of 64 bytes, and the vector kernels take K four at a time.
inline void add_sizes(std::vector<Scenario> &all) {
    const int64_t sizes[][3] = {
        {16, 16, 64}, {32, 32, 128}, {64, 64, 256}, {96, 144, 192},            // whole tiles
        {15, 15, 63}, {17, 17, 65},  {33, 49, 130}, {67, 101, 259}, {7, 9, 31},  // tails
        {1, 70, 131}, {70, 1, 131},                                            // vectors
        {18, 20, 3100},                                                        // several blocks of K
    };
    for (const auto &[m, n, k] : sizes) {
        const auto name = "size_" + std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k);
        all.push_back({.name = name, .gemm = {.m = m, .n = n, .k = k}});
    }
    all.push_back({.name = "size_1x1x1", .gemm = {.m = 1, .n = 1, .k = 1}, .in_full = false});
    all.push_back({.name = "size_19x21x1", .gemm = {.m = 19, .n = 21, .k = 1}, .in_full = false});
    all.push_back({.name = "no_rows", .gemm = {.m = 0, .n = 5, .k = 3}, .in_full = false});
    all.push_back({.name = "no_columns", .gemm = {.m = 5, .n = 0, .k = 3}, .in_full = false});
}

// Whole tiles and a tail in each dimension, and no two dimensions alike.
inline Scenario &add(std::vector<Scenario> &all, const std::string &name, Gemm gemm = {}) {
    gemm.m = 35, gemm.n = 51, gemm.k = 133;
    all.push_back({.name = name, .gemm = gemm});
    return all.back();
}

inline void add_layouts(std::vector<Scenario> &all) {
    for (std::string trans : {"NN", "NT", "TN", "TT", "nt", "tn"}) {
        const Gemm gemm{.transa = trans[0], .transb = trans[1]};
        add(all, "trans_" + trans, gemm);
        add(all, "trans_" + trans + "_padded", gemm).padding = {3, 5, 7};
    }
    add(all, "unaligned_starts").start = {1, 3, 5};
    all.push_back({.name = "vector_transposed", .gemm = {.transb = 'T', .m = 1, .n = 70, .k = 131}});
}

inline void add_offsets(std::vector<Scenario> &all) {
    for (char letter : std::string("FfRrCc"))
        add(all, std::string("offsetc_") + letter, {.offsetc = letter}).with_offsets = true;
    add(all, "a", {.oa = 37});
    add(all, "b", {.ob = -21});
    add(all, "extremes", {.oa = 127, .ob = -128});
}

inline void add_scales(std::vector<Scenario> &all) {
    add(all, "beta_1", {.beta = 1});
    add(all, "beta_half", {.beta = 0.5f});
    add(all, "alpha_half", {.alpha = 0.5f});
    add(all, "alpha_minus_1", {.alpha = -1, .beta = 1});
    add(all, "alpha_and_beta", {.alpha = 0.3f, .beta = -1.7f});
    add(all, "alpha_0", {.alpha = 0, .beta = 2}).in_full = false;
    // These zero points make every 7-bit sum negative.
    add(all, "saturates_down", {.alpha = 2048, .oa = 127, .ob = -128}).in_full = false;
    // One block of K: oneDNN saturates after each block, and with AMX it splits any K above 64.
    Scenario &both_ways = add(all, "saturates_both_ways", {.alpha = 32768, .oa = 9, .ob = -1});
    both_ways.in_7bit = false;
    both_ways.gemm.k = 61;
}

inline void add_combinations(std::vector<Scenario> &all) {
    const std::pair<const char *, Gemm> combinations[] = {
        {"all_exact", {.transa = 'T', .offsetc = 'R', .beta = 1, .oa = 5, .ob = -7}},
        {"all_scaled", {.transb = 'T', .offsetc = 'C', .alpha = 1.25f, .beta = 0.75f, .oa = 11, .ob = 3}},
    };
    for (const auto &[name, gemm] : combinations) {
        Scenario &scenario = add(all, name, gemm);
        scenario.padding = {2, 9, 4}, scenario.start = {7, 2, 1}, scenario.with_offsets = true;
    }
}

inline std::vector<Scenario> scenarios() {
    std::vector<Scenario> all;
    for (auto group : {add_sizes, add_layouts, add_offsets, add_scales, add_combinations}) group(all);
    return all;
}
