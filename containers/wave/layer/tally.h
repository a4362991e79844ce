// The counts of submitted dispatches, kept in the file that PROOFMATRIX_WAVE_LOG names.
#pragma once

#include <cstdint>
#include <map>
#include <string>

// The dispatches of one shader that are alike in all that its line of the file says.
class Tally;

// The tally whose line has these fields, which is written with a count of 0 if it is new. It lives as long
// as the process does. The callers of both functions hold the lock.
Tally *tally_for(const std::string &fields);
void add_dispatches(Tally *tally, uint64_t count);

using Dispatches = std::map<Tally *, uint64_t>;
