// The features of features.tsv: where CPUID announces each, and which others each needs.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "chip/chip.h"

struct Feature {
    // Its name in /proc/cpuinfo, and its ISA set. Either may be "-", for none.
    std::string flag, set;
    u32 leaf, subleaf, reg, bit;
    std::vector<std::string> needs;

    bool is_announced_by(const Chip &chip) const { return chip.cpuid(leaf, subleaf)[reg] >> bit & 1; }
    void set_announced(Chip &chip, bool is_announced) const;
};

// Only those that have a bit in CPUID.
const std::vector<Feature> &all_features();
const Feature &feature_named(std::string_view flag);
// The flags of the features that are gone when this ISA set is, which include its own. Empty for an unknown set.
std::set<std::string> flags_lost_with(const std::string &set);
