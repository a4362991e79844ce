#include "chip/features.h"

#include "chip/tables.h"
#include "launcher/launcher.h"

static std::vector<Feature> read_features()
{
    const std::map<std::string, u32> registers = {
        {"eax", Cpuid::A}, {"ebx", Cpuid::B}, {"ecx", Cpuid::C}, {"edx", Cpuid::D}};
    std::vector<Feature> features;
    for (Row &row : read_table("features.tsv")) {
        if (row["flag"] == "-")
            continue;
        features.push_back({.flag = row["flag"],
                            .set = row["set"],
                            .leaf = from_hexadecimal(row["leaf"]),
                            .subleaf = from_hexadecimal(row["subleaf"]),
                            .reg = registers.at(row["register"]),
                            .bit = u32(std::stoul(row["bit"])),
                            .needs = split(row["needs"], ' ')});
    }
    return features;
}

void Feature::set_announced(Chip &chip, bool is_announced) const
{
    u32 &bits = chip.leaf(leaf, subleaf)[reg];
    bits = (bits & ~(1u << bit)) | u32(is_announced) << bit;
}

const std::vector<Feature> &all_features()
{
    static const std::vector<Feature> features = read_features();
    return features;
}

const Feature &feature_named(std::string_view flag)
{
    auto found = std::ranges::find(all_features(), flag, &Feature::flag);
    if (found == all_features().end())
        fail("features.tsv has no feature " + std::string(flag));
    return *found;
}

std::set<std::string> flags_lost_with(const std::string &set)
{
    std::set<std::string> lost;
    if (set == "-")
        return lost;
    for (const Feature &feature : all_features()) {
        if (feature.set == set) {
            lost.insert(feature.flag);
        } else if (std::ranges::count(feature.needs, set)) {
            lost.insert(feature.flag);
            lost.merge(flags_lost_with(feature.set));
        }
    }
    return lost;
}
