// The architectures, and the chips that chips.tsv and modifiers.tsv describe.
#pragma once

#include "launch.h"

const Architecture& find_architecture(const std::string& name);
Words chip_flags();
// The flag may have modifiers, as in `neoverse-v2+no-sve`.
Chip find_chip(const std::string& flag);
Words split(const std::string& text, char separator);
