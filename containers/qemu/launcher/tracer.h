// Runs the command under ptrace, and starts QEMU wherever any of its processes execs a foreign program.
#pragma once

#include "tally.h"

// Returns the command's wait status. Whatever it left running is killed.
int trace_command(Tally& tally);
// Replaces this process with the command.
[[noreturn]] void become_command();
