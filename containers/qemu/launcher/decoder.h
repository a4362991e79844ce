// Names Arm and RISC-V instructions, and the sets that each needs. Capstone does the decoding.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

struct cs_insn;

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
  uint32_t word;
  // As in `LedgerBlock`.
  unsigned mode;
  std::string mnemonic;
  // LLVM's conditions for the instruction, without their "Has" and "StdExt".
  std::vector<std::string> features;
};

// The rules of one architecture. arm.cc and riscv.cc hold them.
struct Rules {
  const char* plain_set;
  // Clears the bits that cannot change a name, so that fewer words need decoding.
  uint32_t (*simplified)(uint32_t word);
  std::vector<std::string> (*sets_of)(const Decoded& decoded);
};

extern const Rules kArmRules;
extern const Rules kRiscvRules;

std::string upper_case(std::string text);

class Decoder {
 public:
  explicit Decoder(uint16_t elf_machine);

  // The result lives as long as the decoder. Bytes after a short instruction are ignored.
  const Instruction& decode(Word word, unsigned mode);
  const Instruction& numbered(size_t number) const { return kinds_[number]; }
  size_t size_of(Word word, unsigned) const { return is_riscv_ && (word & 3) != 3 ? 2 : 4; }

 private:
  Decoded ask_capstone(uint32_t word, unsigned mode);
  const Instruction& kind_of(const Decoded& decoded);

  bool is_riscv_;
  const Rules& rules_;
  size_t capstone_ = 0;
  cs_insn* scratch_;
  std::deque<Instruction> kinds_;
  std::map<std::pair<std::string, std::string>, const Instruction*> kinds_by_name_;
  std::unordered_map<uint64_t, const Instruction*> known_words_;
};
