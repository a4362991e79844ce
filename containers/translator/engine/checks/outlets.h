// Finds the instructions through which results leave the vector registers, and spoils them for a mutant.
#pragma once

#include "engine/cache.h"
#include "vector/vector.h"

namespace checks {

// Sees the instructions of a block as the engine writes their translation.
class OutletWriter {
public:
    OutletWriter(const Region &region, vector::BlockWriter &vectors) : region(region), vectors(vectors) {}
    // Whether it may get a hook, and so cannot share a call of Bochs's handlers.
    bool concerns(const Instruction &one) const;
    void before(const Instruction &one);
    void after(const Instruction &one);

private:
    void emit_comparison(const Instruction &one, unsigned kind);

    const Region &region;
    vector::BlockWriter &vectors;
    struct Spoiler *spoiler = nullptr;
};

void compare_halves(Thread *t, Exit *exit);
void prepare_to_spoil(Thread *t, Exit *exit);
void spoil(Thread *t, Exit *exit);

}  // namespace checks
