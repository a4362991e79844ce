// What the launcher asks about chips. The .cc files of this folder belong to the launcher, and may use the C++ library.
#pragma once

#include <string>
#include <vector>

#include "chip/chip.h"

struct ChipName {
    std::string flag, name;
};

std::vector<ChipName> chip_names();
// Fills in `chip`, which is all zeros. Returns false if `flag`, which has no leading dash, names no chip.
bool describe_chip(const std::string &flag, Chip &chip);
// The host's /proc/cpuinfo, with the chip's identity and flags.
std::string cpuinfo_of(const std::string &flag, const Chip &chip);
