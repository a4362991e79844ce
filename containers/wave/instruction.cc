#include "instruction.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cinttypes>
#include <cstdio>

std::vector<Instruction> instructions_of(std::span<const uint32_t> code) {
  constexpr size_t HEADER_WORDS = 5;
  if (code.size() < HEADER_WORDS || code[0] != spv::MagicNumber) return {};
  std::vector<Instruction> module;
  for (code = code.subspan(HEADER_WORDS); !code.empty();) {
    size_t length = code[0] >> spv::WordCountShift;
    if (!length || length > code.size()) return {};
    module.push_back({spv::Op(code[0] & spv::OpCodeMask), code.subspan(1, length - 1)});
    code = code.subspan(length);
  }
  return module;
}

std::string hash_of(std::span<const uint32_t> code) {
  char digits[17];
  snprintf(digits, sizeof digits, "%016" PRIx64, XXH64(code.data(), code.size_bytes(), 0));
  return digits;
}
