// Describes the memory that a vector instruction reads or writes.
#pragma once

#include "engine/thread.h"
#include "vector/code/encoder.h"

namespace checks {

struct Operand {
    enum Shape : u8 {
        WHOLE,
        MASKED,         // By the mask register `selector`.
        PACKED,         // As many elements as that mask has bits, as in VCOMPRESSPS.
        SIGN_MASKED,    // By the signs of the vector register `selector`.
        SCATTERED,      // `lanes` elements, of a gather or a scatter.
        TILE,           // The rows of the tile `selector`.
    } shape;
    bool is_store;
    // The instruction is a move that has an aligned twin, so its author did not count on alignment.
    bool is_unaligned_move;
    bool has_mask_register, is_rip_relative;
    u8 size, element, selector, lanes, index_size;
    vector::Place address;
};

// It is empty unless the instruction is a vector one with an operand that may lie in the heap.
std::optional<Operand> operand_of(const Instruction &one);
// The same for any operand, also one on the stack, at a fixed address, or of a mask register.
std::optional<Operand> any_operand_of(const Instruction &one);

// Lists what the instruction is about to touch, and returns the number of pieces. Masked-off elements at either end
// are left out. For a gather, a scatter or a tile, `address` lacks the index.
int pieces_of(Thread *t, const Operand &operand, u64 address, Bytes (&pieces)[MOST_PIECES]);
// The same without any masked-off element.
int exact_pieces_of(Thread *t, const Operand &operand, u64 address, Bytes (&pieces)[MOST_PIECES]);

}  // namespace checks
