// Where a shader came from. The layer and list-shaders describe it alike.
#pragma once

#include <string>
#include <string_view>

#include "spirv.h"

// Returns the SPIR-V's hash, the entry point's name and the source file's, separated by tabs.
std::string describe_origin(const Source &source);

// Returns the text with no character that could end a field or a line.
std::string as_field(std::string_view text);
