// SPIR-V as a list of instructions.
#pragma once

#define SPV_ENABLE_UTILITY_CODE
#include <spirv/unified1/spirv.hpp>

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

using Id = uint32_t;

struct Instruction {
  spv::Op op;
  std::span<const uint32_t> operands;

  // An operand past the end is 0, which is no id.
  uint32_t operator[](size_t index) const { return index < operands.size() ? operands[index] : 0; }

  std::span<const uint32_t> from(size_t index) const {
    return operands.subspan(index < operands.size() ? index : operands.size());
  }

  std::string_view text(size_t index) const {
    auto *letters = reinterpret_cast<const char *>(from(index).data());
    return {letters, strnlen(letters, from(index).size_bytes())};
  }
};

// Returns an empty list where the code is not SPIR-V.
std::vector<Instruction> instructions_of(std::span<const uint32_t> code);

// Returns the code's XXH64 in hexadecimal. The layer, the driver and list-shaders all identify a shader by it.
std::string hash_of(std::span<const uint32_t> code);
