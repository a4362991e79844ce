#include "decoder.h"

#include <capstone/capstone.h>
#include <elf.h>

#include <algorithm>
#include <cstring>

#include "launch.h"

namespace {

constexpr int kRiscvModes = CS_MODE_RISCV64 | CS_MODE_RISCV_C | CS_MODE_RISCV_FD | CS_MODE_RISCV_A | CS_MODE_RISCV_V |
                            CS_MODE_RISCV_ZBA | CS_MODE_RISCV_ZBB | CS_MODE_RISCV_ZBC | CS_MODE_RISCV_ZBS;

}  // namespace

Word word_at(std::span<const uint8_t> code, size_t at) {
  Word word = 0;
  memcpy(&word, code.data() + at, std::min(code.size() - at, sizeof word));
  return word;
}

std::string upper_case(std::string text) {
  std::ranges::transform(text, text.begin(), toupper);
  return text;
}

Decoder::Decoder(uint16_t elf_machine)
    : is_riscv_(elf_machine == EM_RISCV), rules_(is_riscv_ ? kRiscvRules : kArmRules) {
  const cs_err error = is_riscv_ ? cs_open(CS_ARCH_RISCV, cs_mode(kRiscvModes), &capstone_)
                                 : cs_open(CS_ARCH_AARCH64, CS_MODE_LITTLE_ENDIAN, &capstone_);
  if (error) fail(std::string("cannot start the decoder: ") + cs_strerror(error));
  cs_option(capstone_, CS_OPT_DETAIL, CS_OPT_ON);
  scratch_ = cs_malloc(capstone_);
}

const Instruction& Decoder::decode(Word word, unsigned mode) {
  word = rules_.simplified(size_of(word, mode) == 2 ? word & UINT16_MAX : word);
  const Instruction*& known = known_words_[uint64_t{mode} << 32 | word];
  if (!known) known = &kind_of(ask_capstone(word, mode));
  return *known;
}

Decoded Decoder::ask_capstone(uint32_t word, unsigned mode) {
  const uint8_t* bytes = reinterpret_cast<const uint8_t*>(&word);
  size_t size = size_of(word, mode);
  uint64_t address = 0;
  if (!cs_disasm_iter(capstone_, &bytes, &size, &address, scratch_)) return {word, mode, kUnknownMnemonic, {}};
  Decoded decoded = {word, mode, upper_case(scratch_->mnemonic), {}};
  for (int i = 0; i < scratch_->detail->groups_count; i++) {
    const char* name = cs_group_name(capstone_, scratch_->detail->groups[i]);
    std::string_view feature = name ? name : "";
    if (!feature.starts_with("Has")) continue;
    feature.remove_prefix(std::string_view(feature.starts_with("HasStdExt") ? "HasStdExt" : "Has").size());
    decoded.features.emplace_back(feature);
  }
  return decoded;
}

const Instruction& Decoder::kind_of(const Decoded& decoded) {
  std::vector<std::string> unique;
  std::string sets;
  for (const std::string& set : rules_.sets_of(decoded)) {
    if (std::ranges::count(unique, set)) continue;
    unique.push_back(set);
    sets += (sets.empty() ? "" : ",") + set;
  }
  const Instruction*& kind = kinds_by_name_[{decoded.mnemonic, sets}];
  if (!kind) {
    kind = &kinds_.emplace_back(decoded.mnemonic, sets.empty() ? rules_.plain_set : sets, sets.empty(), kinds_.size());
  }
  return *kind;
}
