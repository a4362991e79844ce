// The sets of a 32-bit Arm instruction. orchestrator/axes/tier/isa/arm32/chips.toml says which chips have them.
#include <algorithm>
#include <bit>

#include "launcher/decoder.h"

namespace {

constexpr uint32_t kCondition = 0xf0000000, kAlways = 0xe0000000;
constexpr Pattern kBranchOrCall = {0x0e000000, 0x0a000000};
constexpr Pattern kSystemMove = {0xff000f10, 0xee000f10};
// A Thumb instruction has four bytes if its first half is at least this.
constexpr uint16_t kFirstLongThumb = 0xe800;

// LLVM's features that not every chip has.
const std::map<std::string, std::string> kSetOfFeature = {
    {"NEON", "NEON"},       {"VFP4", "VFPV4"},    {"DivideInARM", "IDIV"}, {"DivideInThumb", "IDIV"},
    {"V8", "ARMV8"},        {"FPARMv8", "ARMV8"}, {"AES", "AES"},          {"SHA2", "SHA2"},
    {"CRC", "CRC32"},       {"FullFP16", "FP16"}, {"FP16FML", "FHM"},      {"DotProd", "DOTPROD"},
    {"MatMulInt8", "I8MM"}, {"BF16", "BF16"},     {"V8_1a", "RDM"},        {"V8_3a", "FCMA"},
    {"AcquireRelease", "ARMV8"},
};

// ARMv8's instructions need Capstone's mode for it, in which it does not know the read of the thread pointer.
int capstone_mode(Word word, unsigned is_thumb) {
  const bool is_system_move = kSystemMove.matches(is_thumb ? std::rotl<uint32_t>(word, 16) : word);
  return (is_system_move ? CS_MODE_ARM : CS_MODE_V8) | (is_thumb ? CS_MODE_THUMB : CS_MODE_ARM);
}

size_t size_of(Word word, unsigned is_thumb) { return is_thumb && uint16_t(word) < kFirstLongThumb ? 2 : 4; }

// An instruction has one name whatever its condition is, as it has in Thumb code.
Word simplified(Word word, unsigned is_thumb) {
  if (is_thumb || (word & kCondition) == kCondition) return word;
  return kAlways | (word & (kBranchOrCall.matches(word) ? 0x0f000000 : ~kCondition));
}

Sets sets_of(const Decoded& decoded) {
  Sets sets;
  for (const std::string& feature : decoded.features) {
    const auto found = kSetOfFeature.find(feature);
    if (found != kSetOfFeature.end()) sets.push_back(found->second);
  }
  // A form is listed under its last set.
  std::ranges::stable_partition(sets, [](const std::string& set) { return set == "NEON"; });
  return sets.empty() && decoded.mnemonic.starts_with('V') ? Sets{"VFP"} : sets;
}

}  // namespace

const Rules kArm32Rules = {"A32", CS_ARCH_ARM, capstone_mode, size_of, simplified, sets_of};
