// The sets of a POWER instruction. orchestrator/axes/tier/isa/power/chips.toml says which chips have them.
#include <set>
#include <sstream>

#include "launcher/decoder.h"

namespace {

constexpr uint32_t kOpcode = 0xfc000000;
constexpr Pattern kPrefix = {kOpcode, 1 << 26};
constexpr Pattern kBranch = {kOpcode, 18 << 26};
constexpr uint32_t kBranchTarget = 0x03fffffc;

// Capstone does not say which version of the architecture brought an instruction. Names have no final dot here.
const std::pair<int, const char*> kMnemonicsOfVersions[] = {
#include "ppc64le-versions.inc"
};

// Returns 8, 9 or 10 for what came with that generation of chips, and 0 for anything older.
int generation_of(const Decoded& decoded) {
  static const auto generations = [] {
    std::map<std::string, int> found;
    for (const auto& [generation, text] : kMnemonicsOfVersions) {
      std::istringstream names(text);
      for (std::string name; names >> name;) found[name] = generation;
    }
    return found;
  }();
  if (kPrefix.matches(decoded.word)) return 10;
  const auto found = generations.find(decoded.mnemonic.substr(0, decoded.mnemonic.find('.')));
  return found == generations.end() ? 0 : found->second;
}

int capstone_mode(Word, unsigned) { return CS_MODE_64 | CS_MODE_PWR10; }

size_t size_of(Word word, unsigned) { return kPrefix.matches(word) ? 8 : 4; }

Word simplified(Word word, unsigned) { return kBranch.matches(word) ? word & ~kBranchTarget : word; }

// Even for POWER8, compilers copy and clear structures with these, and swap halves around each move.
const std::set<std::string> kStructureMoves = {"LXVD2X", "STXVD2X", "LXVW4X", "STXVW4X", "LVX", "STVX", "XXSWAPD"};

// Compilers copy, clear and load single floats with these, in code that was never vectorised.
bool is_scalar_move(const Decoded& decoded) {
  const std::string& name = decoded.mnemonic;
  const uint32_t word = decoded.word;
  const bool has_one_source = (word >> 16 & 31) == (word >> 11 & 31) && (word >> 2 & 1) == (word >> 1 & 1);
  if (name == "XXLOR" || name == "XXLXOR") return has_one_source;
  if (kStructureMoves.contains(name)) return true;
  if (name == "VSPLTISW") return (word >> 16 & 31) == 0;
  if (name == "XXSPLTIB") return (word >> 11 & 0xff) == 0;
  if (name == "MTVSRDD" || name == "MTVSRWS") return false;
  return name == "XXSPLTIDP" || starts_with_any(name, {"MFVSR", "MTVSR", "MFVR", "MTVR", "MFFPR", "MTFPR"});
}

bool is_matrix(const std::string& name) {
  return (starts_with_any(name, {"XV", "PMXV"}) && name.find("GER") != name.npos) ||
         starts_with_any(name, {"XXMFACC", "XXMTACC", "XXSETACCZ"});
}

Sets sets_of(const Decoded& decoded) {
  const std::string& name = decoded.mnemonic;
  const int generation = generation_of(decoded);
  if (is_matrix(name)) return {"MMA"};
  const bool is_altivec = starts_with_any(name, {"V", "LV", "STV", "MFVSCR", "MTVSCR", "BCD"});
  const bool is_vsx = starts_with_any(name, {"XV", "XX", "LXV", "STXV", "PLXV", "PSTXV", "MTVSR"});
  const bool is_scalar = is_scalar_move(decoded);
  const bool is_mask_move = name.starts_with("MTVSR") && generation == 10;
  if (is_mask_move || (!is_scalar && (is_altivec || is_vsx))) {
    if (generation) return {"P" + std::to_string(generation) + "_VECTOR"};
    return {is_altivec ? "ALTIVEC" : "VSX"};
  }
  if (generation > 8) return {"P" + std::to_string(generation) + "_SCALAR"};
  return is_scalar || starts_with_any(name, {"F", "XS", "LF", "STF", "LXS", "STXS"}) ? Sets{"FP"} : Sets{};
}

}  // namespace

const Rules kPowerRules = {"PPC64", CS_ARCH_PPC, capstone_mode, size_of, simplified, sets_of};
