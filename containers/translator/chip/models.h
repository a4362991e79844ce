// The parts of a chip's description, in the order in which they are filled in.
#pragma once

#include <set>
#include <string>

#include "chip/chip.h"

// Fills in the chip from models.tsv. Returns false if the flag is not there.
bool describe_model(const std::string &flag, Chip &chip);
// Gives the chip this many cores, and writes the leaves that describe them and their caches.
void set_topology(Chip &chip, u32 cores);
// The chip can save the registers of all that it announces, and the operating system turns on those of `usable`.
void set_saved_states(Chip &chip, const std::set<std::string> &announced, const std::set<std::string> &usable);
