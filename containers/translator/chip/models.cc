// The chips of models.tsv. The leaves are laid out as in Intel's and AMD's manuals.
#include "chip/models.h"

#include <cstring>

#include "chip/features.h"
#include "chip/tables.h"

namespace {

using namespace Cpuid;

std::vector<std::string> words_of(const std::string &field)
{
    return field == "-" ? std::vector<std::string>() : split(field, ' ');
}

Row *find_model(std::vector<Row> &models, const std::string &flag)
{
    auto found = std::ranges::find_if(models, [&](Row &row) { return row["flag"] == flag; });
    return found == models.end() ? nullptr : &*found;
}

// The older chips come first, so that each newer one overrides them.
void set_leaves(std::vector<Row> &models, Row &model, Chip &chip)
{
    if (Row *older = find_model(models, model["like"]))
        set_leaves(models, *older, chip);
    for (const std::string &word : words_of(model["leaves"])) {
        const std::vector<std::string> sides = split(word, '=');
        CpuidLeaf &leaf = chip.leaf(from_hexadecimal(sides[0])) = {};
        std::ranges::transform(split(sides[1], ','), leaf.begin(), from_hexadecimal);
    }
}

void set_features(std::vector<Row> &models, Row &model, Chip &chip)
{
    if (Row *older = find_model(models, model["like"]))
        set_features(models, *older, chip);
    for (const std::string &name : words_of(model["adds"]))
        feature_named(name).set_announced(chip, true);
    for (const std::string &name : words_of(model["drops"]))
        feature_named(name).set_announced(chip, false);
}

void set_vendor(CpuidLeaf &leaf, const char *name)
{
    for (u32 reg : {B, D, C})
        memcpy(&leaf[reg], std::exchange(name, name + sizeof(u32)), sizeof(u32));
}

void set_identity(Row &model, Chip &chip)
{
    // AMD repeats these bits of leaf 1's EDX in its extended leaf.
    constexpr u32 MIRRORED_FEATURES = 0x0183f3ff;
    std::string brand = model["brand"];
    chip.is_amd = brand.starts_with("AMD");
    set_vendor(chip.leaf(VENDOR), chip.is_amd ? "AuthenticAMD" : "GenuineIntel");
    chip.leaf(FEATURES)[A] = from_hexadecimal(model["signature"]);
    chip.leaf(FEATURES)[B] = Cache::LINE_BYTES / 8 << 8;
    if (chip.is_amd) {
        set_vendor(chip.leaf(EXTENDED_VENDOR), "AuthenticAMD");
        chip.leaf(EXTENDED_FEATURES)[A] = chip.leaf(FEATURES)[A];
        chip.leaf(EXTENDED_FEATURES)[D] |= chip.leaf(FEATURES)[D] & MIRRORED_FEATURES;
    }
    brand.resize(BRAND_LEAVES * sizeof(CpuidLeaf));
    for (u32 part = 0; part < BRAND_LEAVES; part++)
        memcpy(&chip.leaf(BRAND + part), &brand[part * sizeof(CpuidLeaf)], sizeof(CpuidLeaf));
    snprintf(chip.name, sizeof chip.name, "%s", model["name"].c_str());
}

// The outermost cache is shared by all the cores.
void set_caches(Row &model, Chip &chip)
{
    const std::pair<const char *, Cache> columns[] = {{"l1d", {Cache::DATA, 1}},
                                                      {"l1i", {Cache::INSTRUCTION, 1}},
                                                      {"l2", {Cache::UNIFIED, 2}},
                                                      {"l3", {Cache::UNIFIED, 3}}};
    for (auto [column, cache] : columns)
        if (sscanf(model[column].c_str(), "%u/%u/%u", &cache.kibibytes, &cache.ways, &cache.flags) > 0)
            chip.caches[chip.cache_count++] = cache;
    chip.caches[chip.cache_count - 1].is_shared = true;
}

// Every chip with AMX has the same one palette: 8 tiles of 16 rows of 64 bytes.
void set_tiles(Chip &chip)
{
    constexpr u32 TILES = 8, ROWS = 16, ROW_BYTES = 64, TILE_BYTES = ROWS * ROW_BYTES;
    chip.leaf(TILE_PALETTES) = {1};
    chip.leaf(TILE_PALETTES, 1) = {TILE_BYTES << 16 | TILES * TILE_BYTES, TILES << 16 | ROW_BYTES, ROWS};
    chip.leaf(TILE_UNITS) = {0, ROW_BYTES << 8 | ROWS};
}

}  // namespace

bool describe_model(const std::string &flag, Chip &chip)
{
    std::vector<Row> models = read_table("models.tsv");
    Row *model = find_model(models, flag);
    if (!model)
        return false;
    set_leaves(models, *model, chip);
    set_features(models, *model, chip);
    set_identity(*model, chip);
    set_caches(*model, chip);
    // This is the last subleaf. Intel's chips since Alder Lake have one more, whose bits are for the kernel.
    if (chip.leaf(MORE_FEATURES, 1) != CpuidLeaf{})
        chip.leaf(MORE_FEATURES)[A] = feature_named("serialize").is_announced_by(chip) ? 2 : 1;
    if (feature_named("amx_tile").is_announced_by(chip))
        set_tiles(chip);
    return true;
}
