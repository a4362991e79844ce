// The chip's own /proc/cpuinfo and /sys/devices/system/cpu. They are real files, written when one is first asked for.
#pragma once

#include <sys/types.h>

#include <string>

// Takes a path as a process gives it to openat. Returns the chip's file in its place, or an empty string.
std::string machine_file(pid_t pid, int folder, const std::string& path);
void remove_machine_files();
