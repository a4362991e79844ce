// A mutant: one kernel whose results an emulator spoils. This is plain C with no library, so that QEMU can include it too.
#pragma once

// The ways in which a result can leave a kernel.
enum {
  OUTLET_STORE = 1 << 0,    // A store from a vector register.
  OUTLET_GENERAL = 1 << 1,  // A move from a vector register to a scalar one.
  OUTLET_BRANCH = 1 << 2,   // A mask move or a vector test, which decides a branch.
  OUTLET_STACK = 1 << 3,    // A store that is addressed from the stack pointer or a frame pointer.
  OUTLET_RETURN = 1 << 4,   // The register in which a function returns a float or a vector.
};

// What the stores of one instruction have shown. Of two sightings, the greater stands.
enum Lanes {
  LANES_NONE,     // It is no store, or it stored too little to have two halves.
  LANES_SAME,     // The two halves were always equal.
  LANES_UNKNOWN,  // They were equal until the probe gave up.
  LANES_VARIED,
};

// An idle mutant spoils nothing, and is as slow as the others.
enum MutantKind { MUTANT_NONE, MUTANT_VALUE, MUTANT_DROP, MUTANT_NAN, MUTANT_IDLE };

enum { MUTANT_RANGES = 4096, MUTANT_HALF = 8 };

// The identity of generated code that the perf map does not name.
#define MUTANT_NAMELESS 1ul
// These bits of a generated function's identity come from its name and size, and the others from its contents.
// A range that has only these covers the whole family.
#define MUTANT_FAMILY 0xffffffff00000000ul

struct MutantRange {
  unsigned long identity, start, size;
};

// It lies in memory that all processes share, so it reaches even one whose environment was cleared.
struct Mutant {
  enum MutantKind kind;
  unsigned outlets;
  unsigned range_count;
  // Any process sets this to 1 when it has changed a bit.
  unsigned has_changed;
  // Whether to learn the names of tests as test_lines.h does. This needs no mutant.
  unsigned reads_test_lines;
  struct MutantRange ranges[MUTANT_RANGES];
};

// `identity` is that of a file's Watch, or else comes from generated_code.h.
static inline int mutant_covers(const struct Mutant* mutant, unsigned long identity, unsigned long offset) {
  for (unsigned i = 0; i < mutant->range_count; ++i) {
    const struct MutantRange* range = &mutant->ranges[i];
    const int is_same = range->identity == identity || range->identity == (identity & MUTANT_FAMILY);
    if (is_same && offset - range->start < range->size) return 1;
  }
  return 0;
}

// Turns what an instruction wrote into what the mutant writes. `before` is what a store overwrote, and otherwise null.
// `salt` is the instruction's offset, so that two stores of one value do not agree.
static inline void mutant_spoil(struct Mutant* mutant, unsigned char* data, const unsigned char* before,
                                unsigned long size, unsigned long salt) {
  for (unsigned long i = 0; i < size; ++i) {
    unsigned char wrong = data[i];
    // As the top byte of a float of any format, 0x40 to 0x43 is moderate. Larger values overflow into NaNs.
    if (mutant->kind == MUTANT_VALUE) wrong = 0x40 | ((data[i] + 1 + salt % 3) & 3);
    if (mutant->kind == MUTANT_NAN) wrong = 0xff;
    if (mutant->kind == MUTANT_DROP && before) wrong = before[i];
    if (wrong != data[i] && !mutant->has_changed) mutant->has_changed = 1;
    data[i] = wrong;
  }
}

// `data` holds the bytes that one store wrote, without those that its mask left out.
static inline enum Lanes mutant_compare_halves(const unsigned char* data, unsigned long size) {
  // A half is a whole number of the widest elements.
  const unsigned long half = size / (2 * MUTANT_HALF) * MUTANT_HALF;
  for (unsigned long i = 0; i < half; ++i) {
    if (data[i] != data[half + i]) return LANES_VARIED;
  }
  return half ? LANES_SAME : LANES_NONE;
}

static inline unsigned long mutant_hash(unsigned long hash, unsigned long value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15ul;
  return hash ^ hash >> 32;
}
