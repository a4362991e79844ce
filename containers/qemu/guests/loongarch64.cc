// The sets of a LoongArch instruction. orchestrator/axes/tier/isa/loongarch/chips.toml says which chips have them.
#include "launcher/decoder.h"

namespace {

constexpr uint32_t kOpcode = 0xfc000000;
// The bits of VLDI that are clear if it fills lanes of any size with zero.
constexpr uint32_t kFillingValue = 0x00027fe0;
constexpr Pattern kBranchOrCall = {0xf8000000, 0x50000000};

int capstone_mode(Word, unsigned) { return CS_MODE_LOONGARCH64; }

size_t size_of(Word, unsigned) { return 4; }

Word simplified(Word word, unsigned) { return kBranchOrCall.matches(word) ? word & kOpcode : word; }

// Compilers copy and clear structures with these, in code that was never vectorised.
bool is_structure_move(const Decoded& decoded) {
  const std::string& name = decoded.mnemonic;
  const bool has_zero = (decoded.word & kFillingValue) == 0;
  return name == "VLD" || name == "VLDX" || name == "VST" || name == "VSTX" || (name == "VLDI" && has_zero);
}

Sets sets_of(const Decoded& decoded) {
  const std::string& name = decoded.mnemonic;
  if (name.starts_with("XV") || name.starts_with("VEXT2XV")) return {"LASX"};
  if (is_structure_move(decoded)) return {"FP"};
  if (name.starts_with("V")) return {"LSX"};
  return starts_with_any(name, {"F", "MOVFR", "MOVGR2FR"}) ? Sets{"FP"} : Sets{};
}

}  // namespace

const Rules kLoongArchRules = {"LA64", CS_ARCH_LOONGARCH, capstone_mode, size_of, simplified, sets_of};
