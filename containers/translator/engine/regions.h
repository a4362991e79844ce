// What the engine knows of the program's memory, which it learns from system calls. All of this needs the lock.
//
// Only memory that is executable, that is shared or that came from a file of code is listed.
#pragma once

#include <span>

#include "engine/system.h"

struct Region {
    u64 start, end;
    int file = GENERATED_CODE;
    u64 offset = 0;  // The position of `start` in the file.
    int protection = PROT_NONE;
    // Code here can change without a write by this thread's own instructions, or cannot be write-protected.
    bool is_volatile = false;

    u64 offset_of(u64 address) const { return file == GENERATED_CODE ? address : address - start + offset; }
};

void start_regions();
// Returns the executable region that holds `address`, or null. The pointer lasts until the next change.
const Region *code_region(u64 address);
const Region *any_region(u64 address);
std::span<Region> all_regions();

void note_mapping(const Region &region);
void note_unmapping(u64 start, u64 end);
void note_protection(u64 start, u64 end, int protection);
