// What the launcher asks about chips. The .cc files of this folder belong to the launcher, and may use the C++ library.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "chip/chip.h"

struct ChipName {
    std::string flag, name;
};

std::vector<ChipName> chip_names();
// Fills in `chip`, which is all zeros. `flag` has no leading dash, and may end in modifiers such as +no-avx2 and
// +os-no-avx512. Returns false if it names no chip.
bool describe_chip(const std::string &flag, Chip &chip);
// Takes a feature from the description of the host. Returns false if nothing depends on the flag.
bool hide_from_host(const std::string &flag, Chip &chip);
// The names, as in /proc/cpuinfo, of the features that the flag's +os-no- modifiers make illegal.
std::set<std::string> flags_turned_off_by_system(const std::string &flag);
// The host's /proc/cpuinfo, with the chip's identity, flags and cores.
std::string cpuinfo_of(const std::string &flag, const Chip &chip);
