// The counts of submitted dispatches, kept in the files of PROOFMATRIX_WAVE_LOG.
#pragma once

#include <cstdint>
#include <map>
#include <string>

// What dispatches are told apart by.
struct Kind {
  // The subgroup size at which they run, or 0 where that is unknown.
  uint32_t size = 0;
  bool subgroup_ops = false, matrix_ops = false;

  auto operator<=>(const Kind &) const = default;
};

using Dispatches = std::map<Kind, uint64_t>;

// The caller holds the lock.
void tally(const std::string &identity, Kind kind, uint64_t count);
