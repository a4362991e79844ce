// The sets of an AArch64 instruction. orchestrator/axes/tier/isa/arm/chips.toml says which chips have them.
#include <algorithm>
#include <set>

#include "decoder.h"

namespace {

// The groups of encodings in the Arm manual's top-level table.
constexpr Pattern kSme = {0x9e000000, 0x80000000};
constexpr Pattern kSve = {0x1e000000, 0x04000000};
constexpr Pattern kSimdAndFloat = {0x0e000000, 0x0e000000};
constexpr Pattern kSimdVector = {0x1e000000, 0x0e000000};
constexpr Pattern kSimdStructure = {0xbe000000, 0x0c000000};
constexpr Pattern kSimdImmediate = {0x9ff80400, 0x0f000400};
constexpr Pattern kSimdOr = {0xbfe0fc00, 0x0ea01c00};

// Instructions whose many operand values leave the name alone, and the bits of them that do not.
constexpr struct {
  Pattern pattern;
  uint32_t kept;
} kSimplifications[] = {
    {{0x7c000000, 0x14000000}, 0xfc000000},  // B and BL
    {{0xff000000, 0x54000000}, 0xff00001f},  // B with a condition
    {{0x7c000000, 0x34000000}, 0xff000000},  // CBZ, CBNZ, TBZ and TBNZ
    {{0x1f000000, 0x10000000}, 0x9f000000},  // ADR and ADRP
    {{0x3b000000, 0x39000000}, 0xffc00000},  // loads and stores at an unsigned offset
    {{0x3a000000, 0x28000000}, 0xffc07fff},  // loads and stores of pairs
};

// LLVM's features whose sets have other names. No chip here has SVE2.1, so what it shares with SME and SME2 is theirs.
const std::map<std::string, Sets> kSetsOfFeature = {
    {"FPARMv8", {}},
    {"NEON", {}},
    {"NEONorSME", {}},
    {"CRC", {"CRC32"}},
    {"FullFP16", {"FP16"}},
    {"FP16FML", {"FHM"}},
    {"ComplxNum", {"FCMA"}},
    {"JS", {"JSCVT"}},
    {"FRInt3264", {"FRINTTS"}},
    {"MatMulInt8", {"I8MM"}},
    {"MatMulFP32", {"F32MM"}},
    {"MatMulFP64", {"F64MM"}},
    {"SVEorSME", {"SVE"}},
    {"SVE2", {"SVE", "SVE2"}},
    {"SVE2orSME", {"SVE", "SVE2"}},
    {"SVE2orSME2", {"SVE", "SVE2"}},
    {"SVE2AES", {"SVE", "SVE2", "SVE2_AES"}},
    {"SVE2BitPerm", {"SVE", "SVE2", "SVE2_BITPERM"}},
    {"SVE2SHA3", {"SVE", "SVE2", "SVE2_SHA3"}},
    {"SVE2SM4", {"SVE", "SVE2", "SVE2_SM4"}},
    {"SVE2p1_or_HasSME", {"SME"}},
    {"SVE2p1_or_HasSME2", {"SME", "SME2"}},
    {"SVE2p1_or_HasSME2p1", {"SVE", "SVE2P1"}},
    {"SME2", {"SME", "SME2"}},
    {"SME2p1", {"SME", "SME2P1"}},
    {"SMEF64F64", {"SME", "SME_F64F64"}},
    {"SMEI16I64", {"SME", "SME_I16I64"}},
};
// Outside the vector encodings, only these features are sets. The rest are hints and system instructions.
const std::set<std::string> kScalarFeatures = {"CRC", "LSE", "RCPC", "FPARMv8"};

// A dispatcher runs these to learn the vector length or to switch modes, whichever kernel it then picks.
const std::set<std::string> kSveLength = {"CNTB", "CNTH", "CNTW", "CNTD", "RDVL", "ADDVL", "ADDPL"};
const std::set<std::string> kSmeState = {"SMSTART", "SMSTOP", "RDSVL", "ADDSVL", "ADDSPL"};

int capstone_mode(Word, unsigned) { return CS_MODE_LITTLE_ENDIAN; }

size_t size_of(Word, unsigned) { return 4; }

Word simplified(Word word, unsigned) {
  for (const auto& [pattern, kept] : kSimplifications) {
    if (pattern.matches(word)) return word & kept;
  }
  return word;
}

// Compilers clear structures and copy doubles with these, in code that was never vectorised.
bool is_plain_move(const Decoded& decoded) {
  return kSimdImmediate.matches(decoded.word) || (kSimdOr.matches(decoded.word) && decoded.mnemonic == "MOV");
}

Sets sets_of_features(const Decoded& decoded) {
  Sets sets;
  for (const std::string& feature : decoded.features) {
    const auto found = kSetsOfFeature.find(feature);
    const Sets named = found == kSetsOfFeature.end() ? Sets{upper_case(feature)} : found->second;
    sets.insert(sets.end(), named.begin(), named.end());
  }
  return sets;
}

Sets scalable_sets(const Decoded& decoded) {
  Sets sets = sets_of_features(decoded);
  if (!std::ranges::count(sets, "SME")) sets.insert(sets.begin(), kSme.matches(decoded.word) ? "SME" : "SVE");
  // In streaming mode SME supplies these, and the chip may have no SVE.
  if (decoded.mode) {
    std::ranges::replace(sets, std::string("SVE"), std::string("SSVE"));
    std::erase(sets, "SVE2");
  }
  return sets;
}

Sets sets_of(const Decoded& decoded) {
  const uint32_t word = decoded.word;
  if (kSmeState.contains(decoded.mnemonic)) return {"SME_STATE"};
  if (kSveLength.contains(decoded.mnemonic)) return {decoded.mode ? "SME_STATE" : "SVE_LENGTH"};
  if (kSve.matches(word) || kSme.matches(word)) return scalable_sets(decoded);
  if (is_plain_move(decoded)) return {"FP"};
  Sets sets = sets_of_features(decoded);
  if (kSimdVector.matches(word) || kSimdStructure.matches(word)) {
    sets.insert(sets.begin(), "NEON");
    return sets;
  }
  const auto is_scalar_set = [](const std::string& feature) { return kScalarFeatures.contains(feature); };
  if (!kSimdAndFloat.matches(word) && std::ranges::none_of(decoded.features, is_scalar_set)) return {};
  return sets.empty() ? Sets{"FP"} : sets;
}

}  // namespace

const Rules kArmRules = {"A64", CS_ARCH_AARCH64, capstone_mode, size_of, simplified, sets_of};
