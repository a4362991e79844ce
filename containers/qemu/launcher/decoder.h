// Names instructions, and the sets that each needs. Capstone does the decoding.
#pragma once

#include <capstone/capstone.h>

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

constexpr char kUnknownMnemonic[] = "UNKNOWN";

// The bytes of an instruction as a little-endian number, on every architecture.
using Word = uint64_t;

// Bytes after the end of the code are zeros.
Word word_at(std::span<const uint8_t> code, size_t at = 0);

struct Instruction {
  // In upper case, as a disassembler prints it.
  std::string mnemonic;
  // Every set that it needs, with commas between them.
  std::string sets;
  // Whether it is an integer instruction that every chip of its architecture has.
  bool is_plain;
  size_t number;
};

// What Capstone says of a word.
struct Decoded {
  Word word;
  // As in `LedgerBlock`.
  unsigned mode;
  std::string mnemonic;
  // LLVM's conditions for the instruction, without their "Has", "StdExt" or "Feature".
  std::vector<std::string> features;
};

using Sets = std::vector<std::string>;

struct Pattern {
  uint32_t mask;
  uint32_t value;
  bool matches(uint32_t word) const { return (word & mask) == value; }
};

// The rules of one architecture. arm.cc, riscv.cc and the files of ../guests/ hold them.
struct Rules {
  const char* plain_set;
  cs_arch capstone_architecture;
  int (*capstone_mode)(Word word, unsigned mode);
  size_t (*size_of)(Word word, unsigned mode);
  // Clears the bits that cannot change a name, so that fewer words need decoding.
  Word (*simplified)(Word word, unsigned mode);
  Sets (*sets_of)(const Decoded& decoded);
};

extern const Rules kArmRules;
extern const Rules kRiscvRules;
// Each of these is only in the build of the tool for its own architecture.
[[gnu::weak]] extern const Rules kPowerRules, kIbmZRules, kArm32Rules, kLoongArchRules;

std::string upper_case(std::string text);
bool starts_with_any(const std::string& text, std::initializer_list<const char*> starts);

class Decoder {
 public:
  explicit Decoder(uint16_t elf_machine);

  // The result lives as long as the decoder. Bytes after a short instruction are ignored.
  const Instruction& decode(Word word, unsigned mode);
  const Instruction& numbered(size_t number) const { return kinds_[number]; }
  size_t size_of(Word word, unsigned mode) const { return rules_.size_of(word, mode); }

 private:
  Decoded ask_capstone(Word word, unsigned mode);
  csh capstone_for(Word word, unsigned mode);
  const Instruction& kind_of(const Decoded& decoded);

  const Rules& rules_;
  // By Capstone's mode.
  std::map<int, csh> capstones_;
  cs_insn* scratch_;
  std::deque<Instruction> kinds_;
  std::map<std::pair<std::string, std::string>, const Instruction*> kinds_by_name_;
  std::unordered_map<uint64_t, const Instruction*> known_words_;
};
