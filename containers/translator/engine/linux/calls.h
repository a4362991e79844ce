// The system calls that the engine serves itself. Each returns what the kernel would, or RESTART.
#pragma once

#include <sys/resource.h>
#include <sys/stat.h>

#include <optional>

#include "engine/regions.h"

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

// --- chip_files.cc

// Writes what the chip has in this file of /sys. Returns false if the host's file will do.
bool describe_chip_file(std::string_view path, Text &text);
// Whether the path is that of a cache which only the host has.
bool chip_lacks(std::string_view path);

// --- clone.cc

struct CloneRequest {
    u64 flags, stack, parent_tid, child_tid, tls;
};
long clone_thread_or_process(Thread *t, const CloneRequest &request);
long end_thread(Thread *t, int status);
long end_process(int status);
bool has_other_threads(Thread *t);
// This is false in a process that only shares the image's memory, such as a vfork child.
bool owns_image();
// Tells the launcher that the process ends by itself, and is not killed.
void finish_work();
// Another process has sent SIGTERM or the like.
extern bool was_told_to_stop;

// --- exec.cc

long execute(Thread *t, int folder, const char *path, char **arguments, char **environment, int flags);

// --- limits.cc

// Takes all that is mapped so far to be the engine's.
void start_limits();
long change_limit(int pid, int resource, const rlimit *wanted, rlimit *old);
// Whether the program's limits forbid it this many more bytes.
bool exceeds_limits(u64 size, bool is_data);

// --- memory.cc

// The flags of PR_SET_MDWE. The kernel would deny the engine its code cache, so it is not told.
extern u32 exec_denial;
constexpr u32 DENIES_EXEC_GAIN = 1, DENIAL_IS_NOT_INHERITED = 2;
long deny_exec_gain(const Arguments &arguments);
long map_memory(u64 address, u64 size, int protection, int flags, int descriptor, u64 offset);
long unmap_memory(u64 address, u64 size);
long protect_memory(long number, const Arguments &arguments);
long move_memory(const Arguments &arguments);
long move_break(u64 wanted);
long attach_memory(const Arguments &arguments);
long detach_memory(u64 address);

// --- proc.cc

// If `path` is a process's `exe`, this gives a path that leads to its program.
bool reach_program(int folder, std::string_view path, Text &real_path);
// Gives the absolute path of an open file of /proc or /sys. It returns false for most other files.
bool name_system_file(int file, Text &name);
long list_folder(const Arguments &arguments);
// `path` is the index of the argument that holds the path.
long call_with_path(long number, Arguments arguments, int path);

// --- ptrace.cc

long trace(const Arguments &arguments);

// --- rewrites.cc

// Whether any process of the launch may rewrite the region's file.
bool has_writer(const Region &region);
// Stops trusting the translations of each such region.
void follow_writers();
// The program has opened this file for writing.
void notice_writer(int file, const struct stat &status);
// Whether this process can write to the file, and so change a private mapping of it.
bool may_be_written(int file);
constexpr long AT_POSITION = -1;
void notice_write(int file, long offset, u64 size);
long advise(const Arguments &arguments);

// --- seccomp.cc

long control_filters(Thread *t, u32 operation, u32 flags, u64 argument);
// Returns the call's result if the thread's filters do not let it through.
std::optional<long> apply_filters(Thread *t, int number, const Arguments &arguments);

// --- test_names.cc

void notice_output(int descriptor, const char *text, u64 size);
void notice_variable(const char *name, const char *value);

// --- user.cc

// Makes sure that the next engine may attach the ledger. That one returns the segment, or this one if the exec fails.
bool borrow_segment();
void return_segment();
