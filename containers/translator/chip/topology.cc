// The leaves of CPUID that count processors and describe caches. Libraries divide by these numbers, and size their thread pools by them.
#include <bit>

#include "chip/features.h"
#include "chip/models.h"

namespace {

using namespace Cpuid;

struct Field {
    u32 reg, first_bit, bits;

    // A number that is too large becomes the largest that fits.
    void set(CpuidLeaf &leaf, u32 value) const
    {
        leaf[reg] = (leaf[reg] & ~(largest() << first_bit)) | std::min(value, largest()) << first_bit;
    }
    u32 largest() const { return (1u << bits) - 1; }
};

constexpr Field PROCESSORS_IN_PACKAGE = {B, 16, 8};
constexpr Field CACHE_TYPE = {A, 0, 5}, CACHE_LEVEL = {A, 5, 3}, SELF_INITIALISING = {A, 8, 1};
constexpr Field OTHER_SHARERS = {A, 14, 12}, OTHER_CORES = {A, 26, 6};
constexpr Field OTHER_BYTES_IN_LINE = {B, 0, 12}, OTHER_WAYS = {B, 22, 10};
constexpr Field AMD_OTHER_THREADS = {C, 0, 8}, AMD_CORE_ID_BITS = {C, 12, 4};
enum Level : u32 { THREAD = 1, CORE = 2 };

void set_caches(Chip &chip, u32 core_ids)
{
    for (u32 index = 0; index < chip.cache_count; index++) {
        const Cache &cache = chip.caches[index];
        CpuidLeaf &leaf = chip.leaf(chip.is_amd ? AMD_CACHES : CACHES, index) = {0, 0, cache.sets() - 1, cache.flags};
        CACHE_TYPE.set(leaf, cache.type);
        CACHE_LEVEL.set(leaf, cache.level);
        SELF_INITIALISING.set(leaf, true);
        OTHER_SHARERS.set(leaf, cache.is_shared ? core_ids - 1 : 0);
        OTHER_CORES.set(leaf, chip.is_amd ? 0 : core_ids - 1);
        OTHER_BYTES_IN_LINE.set(leaf, Cache::LINE_BYTES - 1);
        OTHER_WAYS.set(leaf, cache.ways - 1);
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

void set_topology(Chip &chip, u32 cores)
{
    const u32 core_ids = std::bit_ceil(cores), core_id_bits = std::countr_zero(core_ids);
    chip.cores = cores;
    PROCESSORS_IN_PACKAGE.set(chip.leaf(FEATURES), chip.is_amd ? cores : core_ids);
    if (chip.is_amd) {
        AMD_OTHER_THREADS.set(chip.leaf(ADDRESS_SIZES), cores - 1);
        AMD_CORE_ID_BITS.set(chip.leaf(ADDRESS_SIZES), core_id_bits);
    }
    set_caches(chip, core_ids);
    set_levels(chip, TOPOLOGY, cores, core_id_bits);
    set_levels(chip, TOPOLOGY_2, cores, core_id_bits);
}
