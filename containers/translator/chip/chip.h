// What the chosen chip and the host have. The launcher fills this in once, and every process of the program reads
// it from shared memory, so it holds no pointers.
#pragma once

#include "common/base.h"

using CpuidLeaf = std::array<u32, 4>;

namespace Cpuid {
enum Register : u32 { A, B, C, D };
constexpr u32 VENDOR = 0, FEATURES = 1, CACHES = 4, MORE_FEATURES = 7, TOPOLOGY = 0xb, XSAVE_LAYOUT = 0xd,
              TILE_PALETTES = 0x1d, TILE_UNITS = 0x1e, TOPOLOGY_2 = 0x1f, AVX10 = 0x24;
constexpr u32 EXTENDED_VENDOR = 0x80000000, EXTENDED_FEATURES = 0x80000001, BRAND = 0x80000002, BRAND_LEAVES = 3,
              ADDRESS_SIZES = 0x80000008, AMD_CACHES = 0x8000001d, AMD_TOPOLOGY = 0x8000001e;

// The other leaves answer alike, whatever a program leaves in ECX.
constexpr bool has_subleaves(u32 leaf)
{
    return leaf == CACHES || leaf == MORE_FEATURES || leaf == TOPOLOGY || leaf == XSAVE_LAYOUT || leaf == TILE_PALETTES ||
           leaf == TILE_UNITS || leaf == TOPOLOGY_2 || leaf == AVX10 || leaf == AMD_CACHES;
}
}  // namespace Cpuid

struct Cache {
    static constexpr u32 LINE_BYTES = 64;

    enum Type : u32 { DATA = 1, INSTRUCTION, UNIFIED } type;
    u32 level, kibibytes, ways, flags;
    bool is_shared;  // The other caches belong to one core.

    u32 sets() const { return kibibytes * (1024 / LINE_BYTES) / ways; }
};

struct Chip {
    static constexpr u32 LEAVES = 0x30, SUBLEAVES = 20;

    char name[64];  // As Intel SDE spells it in its errors.
    u64 xcr0;
    bool is_amd;
    // The chip is one package, and each core has one thread.
    u32 cores, cache_count;
    Cache caches[4];
    // Both are indexed by Bochs's BX_ISA_ features. The chip has one only if the operating system has turned it on.
    bool has[BX_ISA_EXTENSION_LAST], host_has[BX_ISA_EXTENSION_LAST];
    // Bochs files a few opcodes under a feature that real chips always have beside theirs, and +no-SET parts the two.
    enum class Presence : u8 { BY_FEATURE, PRESENT, ABSENT } presence[BX_IA_LAST];
    CpuidLeaf leaves[2][LEAVES][SUBLEAVES];

    CpuidLeaf &leaf(u32 number, u32 subleaf = 0) { return leaves[number >> 31][number % 0x100][subleaf]; }

    CpuidLeaf cpuid(u32 number, u32 subleaf) const
    {
        u32 low = number & ~Cpuid::EXTENDED_VENDOR;
        subleaf = Cpuid::has_subleaves(number) ? std::min(subleaf, SUBLEAVES - 1) : 0;
        CpuidLeaf answer = low < LEAVES ? leaves[number >> 31][low][subleaf] : CpuidLeaf{};
        add_processor_id(number, answer);
        return answer;
    }

    // Whether the chip runs an opcode of Bochs's, which needs `feature` and has these BX_PREPARE_ bits.
    bool allows(u32 opcode, u32 feature, u32 prepare_flags) const
    {
        bool needs_avx512 = prepare_flags & (BX_PREPARE_EVEX | BX_PREPARE_OPMASK);
        bool needs_avx = prepare_flags & BX_PREPARE_AVX;
        bool is_present = presence[opcode] == Presence::BY_FEATURE ? has[feature] : presence[opcode] == Presence::PRESENT;
        return is_present && (!needs_avx512 || has[BX_ISA_AVX512]) && (!needs_avx || has[BX_ISA_AVX]);
    }

private:
    // OpenMP runtimes visit each processor, and tell them apart by these ids.
    void add_processor_id(u32 number, CpuidLeaf &answer) const
    {
        using namespace Cpuid;
        if (number == FEATURES)
            answer[B] |= current_processor() << 24;
        else if ((number == TOPOLOGY || number == TOPOLOGY_2) && number <= leaves[0][VENDOR][0][A])
            answer[D] = current_processor();
        else if (number == AMD_TOPOLOGY && number <= leaves[1][VENDOR][0][A])
            answer = {current_processor(), current_processor() & 0xff, 0, 0};
    }

    static u32 current_processor()
    {
        // Linux keeps the processor's number in the low bits of what RDTSCP returns.
        u32 node_and_processor;
        __builtin_ia32_rdtscp(&node_and_processor);
        return node_and_processor & 0xfff;
    }
};

// This exists in the engine only.
extern const Chip *chip;
