// What the chosen chip and the host have. The launcher fills this in once, and every process of the program reads
// it from shared memory, so it holds no pointers.
#pragma once

#include "common/base.h"

using CpuidLeaf = std::array<u32, 4>;

struct Chip {
    static constexpr u32 LEAVES = 0x30, SUBLEAVES = 20;

    char name[64];  // As Intel SDE spells it in its errors.
    u64 xcr0;
    // Both are indexed by Bochs's BX_ISA_ features.
    bool has[BX_ISA_EXTENSION_LAST], host_has[BX_ISA_EXTENSION_LAST];
    CpuidLeaf leaves[2][LEAVES][SUBLEAVES];

    CpuidLeaf cpuid(u32 leaf, u32 subleaf) const
    {
        u32 low = leaf & 0x7fffffff;
        return low < LEAVES ? leaves[leaf >> 31][low][std::min(subleaf, SUBLEAVES - 1)] : CpuidLeaf{};
    }

    // Whether the chip runs an opcode of Bochs's, which needs `feature` and has these BX_PREPARE_ bits.
    bool allows([[maybe_unused]] u32 opcode, u32 feature, u32 prepare_flags) const
    {
        bool needs_avx512 = prepare_flags & (BX_PREPARE_EVEX | BX_PREPARE_OPMASK);
        bool needs_avx = prepare_flags & BX_PREPARE_AVX;
        return has[feature] && (!needs_avx512 || has[BX_ISA_AVX512]) && (!needs_avx || has[BX_ISA_AVX]);
    }
};

// This exists in the engine only.
extern const Chip *chip;
