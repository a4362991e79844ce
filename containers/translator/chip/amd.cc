// AMD's chips, from amd.tsv. The leaves are laid out as in volume 3 of AMD's Architecture Programmer's Manual.
#include <cstring>

#include "chip/features.h"
#include "chip/models.h"
#include "chip/tables.h"

namespace {

using namespace Cpuid;

constexpr u32 HIGHEST_BASIC_LEAF = 0x10, LINE_BYTES = 64;
constexpr u32 PHYSICAL_ADDRESS_BITS = 48, LINEAR_ADDRESS_BITS = 48;
// AMD repeats these bits of leaf 1's EDX in its extended leaf.
constexpr u32 MIRRORED_FEATURES = 0x0183f3ff;

struct Cache {
    enum Type : u32 { DATA = 1, INSTRUCTION, UNIFIED } type;
    u32 level, kibibytes, ways;

    CpuidLeaf properties() const
    {
        constexpr u32 SELF_INITIALISING = 1 << 8;
        u32 sets = kibibytes * 1024 / ways / LINE_BYTES;
        return {type | level << 5 | SELF_INITIALISING, (ways - 1) << 22 | (LINE_BYTES - 1), sets - 1, 0};
    }
};

void set_identity(Row &row, Chip &chip)
{
    CpuidLeaf vendor = {HIGHEST_BASIC_LEAF};
    memcpy(&vendor[B], "Auth", 4);
    memcpy(&vendor[D], "enti", 4);
    memcpy(&vendor[C], "cAMD", 4);
    chip.leaf(VENDOR) = vendor;
    vendor[A] = AMD_TOPOLOGY;
    chip.leaf(EXTENDED_VENDOR) = vendor;
    chip.leaf(FEATURES)[A] = chip.leaf(EXTENDED_FEATURES)[A] = from_hexadecimal(row["signature"]);
    chip.leaf(FEATURES)[B] = LINE_BYTES / 8 << 8;
    chip.leaf(ADDRESS_SIZES)[A] = LINEAR_ADDRESS_BITS << 8 | PHYSICAL_ADDRESS_BITS;
    std::string brand = row["brand"];
    brand.resize(BRAND_LEAVES * sizeof(CpuidLeaf));
    for (u32 part = 0; part < BRAND_LEAVES; part++)
        memcpy(&chip.leaf(BRAND + part), &brand[part * sizeof(CpuidLeaf)], sizeof(CpuidLeaf));
    snprintf(chip.name, sizeof chip.name, "%s", row["name"].c_str());
}

void set_caches(Row &row, Chip &chip)
{
    auto size = [&](const char *column) { return u32(std::stoul(row[column])); };
    // Each way of the first level holds one page.
    const Cache data = {Cache::DATA, 1, size("l1d"), size("l1d") / 4}, code = {Cache::INSTRUCTION, 1, 32, 8};
    const Cache second = {Cache::UNIFIED, 2, size("l2"), 8}, last = {Cache::UNIFIED, 3, size("l3"), 16};
    for (u32 subleaf = 0; const Cache &cache : {data, code, second, last})
        chip.leaf(AMD_CACHES, subleaf++) = cache.properties();

    // The two older leaves say the same, and have codes for the numbers of ways.
    constexpr u32 ONE_LINE_FOR_EACH_TAG = 1 << 8 | LINE_BYTES, EIGHT_WAYS = 6 << 12, SIXTEEN_WAYS = 8 << 12;
    auto first_level = [](const Cache &c) { return c.kibibytes << 24 | c.ways << 16 | ONE_LINE_FOR_EACH_TAG; };
    chip.leaf(AMD_FIRST_LEVEL) = {0, 0, first_level(data), first_level(code)};
    chip.leaf(OUTER_LEVELS) = {0, 0, second.kibibytes << 16 | EIGHT_WAYS | ONE_LINE_FOR_EACH_TAG,
                               last.kibibytes / 512 << 18 | SIXTEEN_WAYS | ONE_LINE_FOR_EACH_TAG};
}

void set_xsave_layout(const std::string &like, Chip &chip)
{
    Chip intel = {};
    describe_intel_chip(like, intel);
    for (u32 subleaf = 0; subleaf < Chip::SUBLEAVES; subleaf++)
        chip.leaf(XSAVE_LAYOUT, subleaf) = intel.leaf(XSAVE_LAYOUT, subleaf);
}

}  // namespace

bool describe_amd_chip(const std::string &flag, Chip &chip)
{
    std::vector<Row> rows = read_table("amd.tsv");
    auto chosen = std::ranges::find_if(rows, [&](Row &row) { return row["flag"] == flag; });
    if (chosen == rows.end())
        return false;
    set_identity(*chosen, chip);
    set_caches(*chosen, chip);
    set_xsave_layout((*chosen)["like"], chip);
    for (auto row = rows.begin(); row <= chosen; row++)
        for (const std::string &name : split((*row)["adds"], ' '))
            feature_named(name).set_announced(chip, true);
    chip.leaf(EXTENDED_FEATURES)[D] |= chip.leaf(FEATURES)[D] & MIRRORED_FEATURES;
    chip.leaf(MORE_FEATURES)[A] = chip.leaf(MORE_FEATURES, 1) != CpuidLeaf{};
    return true;
}
