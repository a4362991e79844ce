// The sets of an IBM Z instruction. orchestrator/axes/tier/isa/ibmz/chips.toml says which chips have them.
#include <set>

#include "launcher/decoder.h"

namespace {

// A word has the instruction's first byte lowest.
constexpr Pattern kVector = {0xfe, 0xe6};
constexpr Pattern kLongImmediate = {0xff, 0xc0};

// LLVM's features that a z13 lacks, or that QEMU does. Every chip has the others.
const std::map<std::string, Sets> kSetsOfFeature = {
    {"VectorEnhancements1", {"VX", "VXE"}},
    {"VectorEnhancements2", {"VX", "VXE", "VXE2"}},
    {"VectorPackedDecimal", {"VXD"}},
    {"VectorPackedDecimalEnhancement", {"VXD"}},
    {"VectorPackedDecimalEnhancement2", {"VXD"}},
    {"NNPAssist", {"NNPA"}},
    {"MiscellaneousExtensions2", {"MIE2"}},
    {"MiscellaneousExtensions3", {"MIE3"}},
    {"DeflateConversion", {"DFLT"}},
};
// Compilers use these, and all whose names start with W, to keep single floats and integers in vector registers.
const std::set<std::string> kScalarMoves = {"VLR",   "VZERO", "VLEF",  "VLEG",  "VSTEF", "VSTEG",
                                            "VLGVF", "VLGVG", "VLVGF", "VLVGG", "LCBB"};

int capstone_mode(Word, unsigned) { return CS_MODE_BIG_ENDIAN | CS_MODE_SYSTEMZ_ARCH14; }

size_t size_of(Word word, unsigned) {
  constexpr size_t kByFirstBits[] = {2, 4, 4, 6};
  return kByFirstBits[word >> 6 & 3];
}

Word simplified(Word word, unsigned) { return kLongImmediate.matches(word) ? word & UINT16_MAX : word; }

// Binary floats have names such as AEBR, MADB and CDFBRA: a size, perhaps a second one, and then a B.
bool is_float(const std::string& name) {
  if (name.ends_with("LGBR")) return name.starts_with('C');
  for (const char* part : {"EB", "DB", "XB", "FBR", "GBR"}) {
    if (name.find(part) != name.npos) return true;
  }
  return false;
}

Sets sets_of(const Decoded& decoded) {
  const std::string& name = decoded.mnemonic;
  Sets sets = kVector.matches(decoded.word) ? Sets{"VX"} : Sets{};
  for (const std::string& feature : decoded.features) {
    const auto found = kSetsOfFeature.find(feature);
    // This name came with z14, for an encoding that z13 has too.
    if (found != kSetsOfFeature.end() && name != "VPOPCTB") sets = found->second;
  }
  if (sets.empty()) return is_float(name) ? Sets{"FP"} : Sets{};
  if (sets[0] == "VX" && (name.starts_with('W') || kScalarMoves.contains(name))) return {sets.back() + "_SCALAR"};
  return sets;
}

}  // namespace

const Rules kIbmZRules = {"ZARCH", CS_ARCH_SYSTEMZ, capstone_mode, size_of, simplified, sets_of};
