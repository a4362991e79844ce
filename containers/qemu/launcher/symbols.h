#pragma once

#include <cstdint>
#include <string>

// Returns the offset in a shared library of a function that it exports, or 0.
uint64_t offset_of_export(const std::string& path, const std::string& name);
