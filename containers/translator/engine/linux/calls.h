// The system calls that the engine serves itself. Each returns what the kernel would, or RESTART.
#pragma once

#include "engine/system.h"

// A signal is pending, and the call is to be made again once the program has been given it.
constexpr long RESTART = -512;

using Arguments = std::array<u64, 6>;

// --- calls.cc

void system_call(Thread *t);
// Makes a system call, unless a signal is pending or becomes so before the call starts.
long interruptible(long number, const Arguments &arguments);
long interruptible(long number, auto... each) { return interruptible(number, Arguments{(u64)each...}); }
extern "C" char interruptible_start[], interruptible_end[], interruptible_restart[];
// Makes a call that needs nothing of the engine.
long pass_on(long number, const Arguments &arguments);
// Appends a string of the program's. Returns false if it cannot be read.
bool read_string(Text &to, const char *from);

// --- clone.cc

struct CloneRequest {
    u64 flags, stack, parent_tid, child_tid, tls;
};
long clone_thread_or_process(Thread *t, const CloneRequest &request);
long end_thread(Thread *t, int status);

// --- exec.cc

long execute(Thread *t, int folder, const char *path, char **arguments, char **environment, int flags);

// --- memory.cc

long map_memory(u64 address, u64 size, int protection, int flags, int descriptor, u64 offset);
long unmap_memory(u64 address, u64 size);
long protect_memory(long number, const Arguments &arguments);
long move_memory(const Arguments &arguments);
long attach_memory(const Arguments &arguments);

// --- proc.cc

// Returns the program that `path` stands for if it is /proc/PID/exe, and otherwise null.
const char *program_behind(std::string_view path);
// `path` is the index of the argument that holds the path.
long call_with_path(long number, Arguments arguments, int path);

// --- ptrace.cc

long trace(const Arguments &arguments);

// --- test_names.cc

void notice_output(int descriptor, const char *text, u64 size);
void notice_variable(const char *name, const char *value);
