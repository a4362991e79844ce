// Gives each function of generated code an identity that it has in every run. This is plain C, as mutant.h is.
#pragma once

#include "mutant.h"

struct GeneratedFunction {
  unsigned long start, size, identity;
};

// Returns where these bytes of the program can be read, or null if they cannot.
typedef const unsigned char* GeneratedView(unsigned long address, unsigned long size);

static inline unsigned long generated_number(const unsigned char* bytes, unsigned long size) {
  unsigned long value = 0;
  while (size--) value = value << 8 | bytes[size];
  return value;
}

// Returns the size of an address that these bytes start with, or 0. Addresses differ from run to run.
static inline unsigned long generated_address_size(const unsigned char* code, unsigned long left, GeneratedView* view) {
  // AArch64 builds an address in three instructions, the last two of which are MOVKs with these shifts.
  const unsigned long opcode_and_shift = 0xffe00000, movk_16 = 0xf2a00000, movk_32 = 0xf2c00000;
  const unsigned long word = 4, pointer = 8, lowest_address = 1ul << 40, highest_address = 1ul << 47;
  if (left >= 3 * word && (generated_number(code + word, word) & opcode_and_shift) == movk_16 &&
      (generated_number(code + 2 * word, word) & opcode_and_shift) == movk_32) {
    return 3 * word;
  }
  const unsigned long value = left >= pointer ? generated_number(code, pointer) : 0;
  return value >= lowest_address && value < highest_address && view(value, 1) ? pointer : 0;
}

static inline unsigned long generated_hash_of_code(unsigned long start, unsigned long size, GeneratedView* view) {
  const unsigned char* code = view(start, size);
  unsigned long hash = 0;
  for (unsigned long at = 0; code && at < size;) {
    const unsigned long skipped = generated_address_size(code + at, size - at, view);
    hash = mutant_hash(hash, skipped ? at : code[at]);
    at += skipped ? skipped : 1;
  }
  return hash;
}

// The serial numbers that end some names change with the order in which the tests run.
static inline unsigned long generated_hash_of_name(const char* name, const char* end, unsigned long size) {
  unsigned long hash = mutant_hash(0, size);
  while (end > name && end[-1] >= '0' && end[-1] <= '9') --end;
  for (; name < end; ++name) hash = mutant_hash(hash, (unsigned char)*name);
  return hash;
}

static inline unsigned long generated_take_hex(const char** at, const char* end) {
  unsigned long value = 0;
  for (; *at < end && **at != ' '; ++*at) {
    const char letter = **at | 0x20;
    value = letter == 'x' ? 0 : value * 16 + (letter <= '9' ? letter - '0' : letter - 'a' + 10);
  }
  while (*at < end && **at == ' ') ++*at;
  return value;
}

// Finds the function at `address` in the text of /tmp/perf-PID.map. The last line that holds the address counts.
// Code without a line is nameless, and has no size.
static inline struct GeneratedFunction generated_function_at(const char* text, const char* end, unsigned long address,
                                                             GeneratedView* view) {
  struct GeneratedFunction found = {0, 0, MUTANT_NAMELESS};
  while (end > text) {
    const char* line = end;
    while (line > text && line[-1] != '\n' && line[-1] != '\r') --line;
    const char* name = line;
    const unsigned long start = generated_take_hex(&name, end);
    const unsigned long size = generated_take_hex(&name, end);
    if (name < end && address - start < size) {
      found.start = start;
      found.size = size;
      found.identity = (generated_hash_of_name(name, end, size) & MUTANT_FAMILY) |
                       (generated_hash_of_code(start, size, view) & ~MUTANT_FAMILY) | 1;
      break;
    }
    end = line > text ? line - 1 : text;
  }
  return found;
}
