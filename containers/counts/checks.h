// The launchers' part of the checks: their options, and how each file of code is to be watched.
#pragma once

#include <string>

#include "watching.h"

namespace counts {

struct CheckOptions {
  unsigned checks = 0;
  bool checks_runtimes = false;
};

inline constexpr char kCheckHelp[] =
    "     -checks NAME,NAME        Watch for registers, state, bounds or upper-halves, and report in code.tsv\n"
    "     -check_runtimes          Also watch inside the C and C++ libraries, the loader and Python";

// Reads the value of -checks. Returns false if it names an unknown check.
bool parse_checks(const std::string& names, unsigned& checks);
// Joins the names with commas.
std::string names_of_checks(unsigned checks);

// `path` and `readable` are as for `Report::file`.
Watch watch_for(const CheckOptions& options, const std::string& path, const std::string& readable);
// Returns the checks that the `watched` row may claim for a file. `reached_heap` says whether one of its vector accesses
// came near the edge of a known block. If none did, its memory may come from an allocator that nobody watches.
unsigned checks_made(const Watch& watch, bool reached_heap);

bool is_c_library(const std::string& path);

}  // namespace counts
