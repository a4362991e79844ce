// The CPUID leaves of each chip as it was sold, before any modifier.
#pragma once

#include <string>

#include "chip/chip.h"

// Both fill in the name and the leaves, and return false if the flag is not one of that vendor's chips.
bool describe_intel_chip(const std::string &flag, Chip &chip);
bool describe_amd_chip(const std::string &flag, Chip &chip);
// Makes the chip one package with this many cores of one thread each, as the program will find in /sys.
void set_core_count(Chip &chip, u32 cores);
