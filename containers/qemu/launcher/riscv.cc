// The sets of a RISC-V instruction. orchestrator/axes/tier/isa/riscv/chips.toml says which chips have them.
#include <algorithm>
#include <set>

#include "decoder.h"

namespace {

enum Opcode : uint32_t {
  kLoad = 0x03,
  kLoadFloat = 0x07,
  kAuipc = 0x17,
  kStore = 0x23,
  kStoreFloat = 0x27,
  kLui = 0x37,
  kVector = 0x57,
  kBranch = 0x63,
  kJal = 0x6f,
  kVectorCrypto = 0x77,
};
constexpr uint32_t kOpcode = 0x7f;
constexpr uint32_t kDestination = 0xf80;
constexpr uint32_t kWidth = 0x7000;
constexpr uint32_t kSources = 0x1ff8000;

// LLVM's features whose sets have other names.
const std::map<std::string, Sets> kSetsOfFeature = {
    {"F", {"RVFD"}},
    {"D", {"RVFD"}},
    {"HalfFPLoadStoreMove", {"ZFHMIN"}},
    {"ZfhOrZvfh", {"ZFH"}},
    {"ZbbOrZbkb", {"ZBB"}},
    {"ZbcOrZbkc", {"ZBC"}},
    {"Zvkb", {"ZVBB"}},
    {"ZvknhaOrZvknhb", {"ZVKNHA"}},
};
// What every chip has, and the hints that do nothing on a chip without them.
const std::set<std::string> kPlainFeatures = {
    "I", "M", "MOrZmmul", "A", "C", "COrZca", "COrZcd", "RVCHints", "Zicsr", "Zifencei", "Zicbop",
    "Zihintpause", "Zihintntl", "Zicfilp",
};
// A dispatcher runs these to learn the vector length, whichever kernel it then picks.
const std::set<std::string> kConfiguration = {"VSETVL", "VSETVLI", "VSETIVLI"};

int capstone_mode(Word, unsigned) {
  return CS_MODE_RISCV64 | CS_MODE_RISCV_C | CS_MODE_RISCV_FD | CS_MODE_RISCV_A | CS_MODE_RISCV_V | CS_MODE_RISCV_ZBA |
         CS_MODE_RISCV_ZBB | CS_MODE_RISCV_ZBC | CS_MODE_RISCV_ZBS;
}

size_t size_of(Word word, unsigned) { return (word & 3) == 3 ? 4 : 2; }

Word simplified(Word word, unsigned) {
  switch (word & kOpcode) {
    case kAuipc:
    case kLui:
    case kJal: return word & (kOpcode | kDestination);
    case kLoad:
    case kStore: return word & (kOpcode | kWidth);
    case kBranch: return word & (kOpcode | kWidth | kSources);
    default: return word;
  }
}

bool is_vector(uint32_t word) {
  const uint32_t opcode = word & kOpcode;
  const uint32_t width = (word & kWidth) >> 12;
  // Widths 1 to 4 are the scalar loads and stores.
  const bool is_transfer = (opcode == kLoadFloat || opcode == kStoreFloat) && (width == 0 || width > 4);
  return opcode == kVector || opcode == kVectorCrypto || is_transfer;
}

// Half precision has no encodings of its own: it is an ordinary instruction at another element width.
Sets half_precision_sets(const Decoded& decoded) {
  const std::string& name = decoded.mnemonic;
  if (!std::ranges::count(decoded.features, "VInstructionsAnyF")) return {};
  // The narrow side of these is an integer, so their floats are twice the element width.
  const bool has_wide_floats =
      name.starts_with("VFWCVT.F.X") || name.starts_with("VFNCVT.X") || name.starts_with("VFNCVT.RTZ");
  if (decoded.mode != (has_wide_floats ? 8 : 16)) return {};
  return {name == "VFWCVT.F.F.V" || name == "VFNCVT.F.F.W" ? "ZVFHMIN" : "ZVFH"};
}

Sets sets_of(const Decoded& decoded) {
  if (kConfiguration.contains(decoded.mnemonic)) return {"RVV_CONFIG"};
  Sets sets = is_vector(decoded.word) ? Sets{"RVV"} : Sets{};
  for (const std::string& feature : decoded.features) {
    if (kPlainFeatures.contains(feature) || feature.starts_with("VInstructions")) continue;
    const auto found = kSetsOfFeature.find(feature);
    const Sets named = found == kSetsOfFeature.end() ? Sets{upper_case(feature)} : found->second;
    sets.insert(sets.end(), named.begin(), named.end());
  }
  // Every chip has F and D, so they say nothing beside another set.
  if (sets.size() > 1 && std::ranges::count(sets, "RVFD") == 1) std::erase(sets, "RVFD");
  for (const std::string& set : half_precision_sets(decoded)) sets.push_back(set);
  return sets;
}

}  // namespace

const Rules kRiscvRules = {"RV64IMAC", CS_ARCH_RISCV, capstone_mode, size_of, simplified, sets_of};
