// The leaves of CPUID that count processors. Libraries divide by these numbers, and size their thread pools by them.
#include <bit>

#include "chip/features.h"
#include "chip/models.h"

namespace {

using namespace Cpuid;

struct Field {
    u32 reg, first_bit, bits;

    u32 get(const CpuidLeaf &leaf) const { return leaf[reg] >> first_bit & largest(); }
    // A number that is too large becomes the largest that fits.
    void set(CpuidLeaf &leaf, u32 value) const
    {
        leaf[reg] = (leaf[reg] & ~(largest() << first_bit)) | std::min(value, largest()) << first_bit;
    }
    u32 largest() const { return (1u << bits) - 1; }
};

constexpr Field PROCESSORS_IN_PACKAGE = {B, 16, 8};
constexpr Field CACHE_TYPE = {A, 0, 5}, CACHE_LEVEL = {A, 5, 3}, OTHER_SHARERS = {A, 14, 12}, OTHER_CORES = {A, 26, 6};
constexpr Field AMD_OTHER_THREADS = {C, 0, 8}, AMD_CORE_ID_BITS = {C, 12, 4};
enum Level : u32 { THREAD = 1, CORE = 2 };

// The outermost cache is shared by all the cores, and each core has the others to itself.
void share_caches(Chip &chip, u32 leaf, u32 core_ids)
{
    u32 count = 0;
    while (count < Chip::SUBLEAVES && CACHE_TYPE.get(chip.leaf(leaf, count)))
        count++;
    for (u32 subleaf = 0; subleaf < count; subleaf++) {
        CpuidLeaf &cache = chip.leaf(leaf, subleaf);
        OTHER_SHARERS.set(cache, subleaf + 1 == count && CACHE_LEVEL.get(cache) > 1 ? core_ids - 1 : 0);
        if (leaf == CACHES)
            OTHER_CORES.set(cache, core_ids - 1);
    }
}

void set_levels(Chip &chip, u32 leaf, u32 cores, u32 core_id_bits)
{
    if (leaf > chip.leaf(VENDOR)[A])
        return;
    for (u32 subleaf = 0; subleaf < Chip::SUBLEAVES; subleaf++)
        chip.leaf(leaf, subleaf) = {0, 0, subleaf, 0};
    chip.leaf(leaf, 0) = {0, 1, THREAD << 8 | 0, 0};
    chip.leaf(leaf, 1) = {core_id_bits, cores, CORE << 8 | 1, 0};
}

}  // namespace

void set_core_count(Chip &chip, u32 cores)
{
    const u32 core_ids = std::bit_ceil(cores), core_id_bits = std::countr_zero(core_ids);
    const bool is_amd = chip.leaf(EXTENDED_VENDOR)[B] != 0;
    PROCESSORS_IN_PACKAGE.set(chip.leaf(FEATURES), is_amd ? cores : core_ids);
    if (is_amd) {
        AMD_OTHER_THREADS.set(chip.leaf(ADDRESS_SIZES), cores - 1);
        AMD_CORE_ID_BITS.set(chip.leaf(ADDRESS_SIZES), core_id_bits);
    }
    // This bit says only that the count above is valid.
    if (cores > 1)
        feature_named("ht").set_announced(chip, true);
    share_caches(chip, is_amd ? AMD_CACHES : CACHES, core_ids);
    set_levels(chip, TOPOLOGY, cores, core_id_bits);
    set_levels(chip, TOPOLOGY_2, cores, core_id_bits);
}
