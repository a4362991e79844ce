// What tells people which shader a piece of SPIR-V is.
#pragma once

#include <string>

#include "spirv.h"

// Four fields, parted by tabs: the hash, the entry point's name, the source file that the debug information
// names, and the byte offset and source line of each barrier, as in `412:8,688:0`.
std::string describe_origin(const Source &source);
