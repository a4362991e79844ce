#include "decoder.h"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "launch.h"

namespace {

// Only words of at most four bytes have a mode.
constexpr int kModeShift = 48;

const Rules& rules_of(uint16_t elf_machine) {
  const std::map<uint16_t, const Rules*> all = {{EM_AARCH64, &kArmRules}, {EM_RISCV, &kRiscvRules},
                                                {EM_PPC64, &kPowerRules}, {EM_S390, &kIbmZRules},
                                                {EM_ARM, &kArm32Rules},   {EM_LOONGARCH, &kLoongArchRules}};
  const Rules* rules = all.at(elf_machine);
  if (!rules || !cs_support(rules->capstone_architecture)) fail("this build of the tool is for another architecture");
  return *rules;
}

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

bool starts_with_any(const std::string& text, std::initializer_list<const char*> starts) {
  return std::ranges::any_of(starts, [&](const char* start) { return text.starts_with(start); });
}

Decoder::Decoder(uint16_t elf_machine) : rules_(rules_of(elf_machine)) { scratch_ = cs_malloc(capstone_for(0, 0)); }

csh Decoder::capstone_for(Word word, unsigned mode) {
  const int chosen = rules_.capstone_mode(word, mode);
  csh& capstone = capstones_[chosen];
  if (capstone) return capstone;
  const cs_err error = cs_open(rules_.capstone_architecture, cs_mode(chosen), &capstone);
  if (error) fail(std::string("cannot start the decoder: ") + cs_strerror(error));
  cs_option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
  return capstone;
}

const Instruction& Decoder::decode(Word word, unsigned mode) {
  const Word own_bytes = UINT64_MAX >> 8 * (sizeof word - size_of(word, mode));
  word = rules_.simplified(word & own_bytes, mode);
  const Instruction*& known = known_words_[Word{mode} << kModeShift | word];
  if (!known) known = &kind_of(ask_capstone(word, mode));
  return *known;
}

Decoded Decoder::ask_capstone(Word word, unsigned mode) {
  csh capstone = capstone_for(word, mode);
  const uint8_t* bytes = reinterpret_cast<const uint8_t*>(&word);
  size_t size = size_of(word, mode);
  uint64_t address = 0;
  if (!cs_disasm_iter(capstone, &bytes, &size, &address, scratch_)) return {word, mode, kUnknownMnemonic, {}};
  Decoded decoded = {word, mode, upper_case(scratch_->mnemonic), {}};
  for (int i = 0; i < scratch_->detail->groups_count; i++) {
    const char* name = cs_group_name(capstone, scratch_->detail->groups[i]);
    const std::string_view group = name ? name : "";
    for (const std::string_view start : {"HasStdExt", "Has", "Feature"}) {
      if (!group.starts_with(start)) continue;
      decoded.features.emplace_back(group.substr(start.size()));
      break;
    }
  }
  // Capstone would give Thumb's IT, and MVE's VPT, to whichever words it is shown next.
  if (rules_.capstone_architecture == CS_ARCH_ARM && starts_with_any(decoded.mnemonic, {"IT", "VPT", "VPST"})) {
    cs_close(&capstone);
    capstones_.erase(rules_.capstone_mode(word, mode));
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
