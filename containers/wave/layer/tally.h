// The counts of submitted dispatches, kept in the file that PROOFMATRIX_WAVE_LOG names.
#pragma once

#include <cstdint>
#include <map>
#include <string>

// Counts the dispatches that share one line of the file: the same shader, device and subgroup size.
class Tally;

// Returns the tally whose line has these fields, and writes that line with a count of 0 if it is new. The tally
// lives as long as the process does. The callers of both functions must hold the lock.
Tally *tally_for(const std::string &fields);
void add_dispatches(Tally *tally, uint64_t count);

using Dispatches = std::map<Tally *, uint64_t>;
