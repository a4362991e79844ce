// Tells the programs that judge how their children end from those that only start them.
#pragma once

#include <algorithm>
#include <string_view>

namespace counts {

// The judge has the same names for crashes, and a test compares the two lists.
constexpr std::string_view kShellsAndWrappers[] = {
    "sh",   "ash",  "bash",  "busybox", "toybox",  "dash", "ksh",   "ksh93", "mksh",  "zsh",    "csh",    "tcsh",
    "fish", "make", "gmake", "bmake",   "timeout", "time", "xargs", "find",  "flock", "setsid", "script", "coreutils"};

// A test that stops its own server knows what the server has done. A shell that kills a test does not.
// `program` is the parent's path, and is empty for an orphan.
inline bool is_test_driver(std::string_view program) {
  const std::string_view name = program.substr(program.rfind('/') + 1);
  return !name.empty() && std::count(std::begin(kShellsAndWrappers), std::end(kShellsAndWrappers), name) == 0;
}

}  // namespace counts
