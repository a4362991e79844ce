// The launchers' part of the mutants: their options, the identity of a file, and the limit on CPU time.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "mutant.h"

namespace counts {

struct MutantOptions {
  bool finds_outlets = false;
  bool reads_test_lines = false;
  MutantKind kind = MUTANT_NONE;
  unsigned outlets = 0;
  std::vector<MutantRange> ranges;
  unsigned cpu_seconds = 0;
};

inline constexpr char kMutantHelp[] =
    "     -outlets                 List the instructions through which results leave vector registers, in code.tsv\n"
    "     -test_lines              Name the tests of Go and Rust programs in code.tsv, if they run one at a time\n"
    "     -mutant KIND:OUTLET,...  Spoil those outlets, as value, drop or nan, or only visit them, as idle\n"
    "     -mutant_in ID:START:SIZE The code to spoil; repeat it for each copy\n"
    "     -cpu_limit SECONDS       Kill the command once its processes have used this much CPU time";

// As `Launcher::take_own_option`.
bool take_mutant_option(char**& argument, MutantOptions& options);
// Fills in the mutant, which must be zeroed and lie in shared memory.
void plan_mutant(const MutantOptions& options, Mutant& mutant);
// Call this once the command has been started, since it starts a thread. Without -cpu_limit it does nothing.
void limit_cpu_time(const MutantOptions& options);
bool has_run_out_of_time();

// The same for every copy of a file, wherever it lies. It is 0 if the file cannot be read.
uint64_t identity_of(int descriptor);
std::string name_of_outlet(unsigned outlet);

}  // namespace counts
