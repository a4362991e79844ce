// Describes where a piece of SPIR-V came from, so that a report can name the shader.
#pragma once

#include <string>

#include "spirv.h"

// Returns four tab-separated fields: the hash, the entry point's name, the source file that the debug information
// names, and the byte offset and source line of each barrier, as in `412:8,688:0`.
std::string describe_origin(const Source &source);
