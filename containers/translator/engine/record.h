// What this process writes into the ledger. The functions that log or take a slot need the lock.
#pragma once

#include <sys/stat.h>

#include "engine/instruction.h"
#include "engine/system.h"

// The id of the ledger's segment, and this process's index in its images.
extern int segment, image;

void attach_ledger(int id);
const char *program_path();

FileRecord::Identity identity_of(const struct stat &status);
// Returns the index in the ledger of a file that is about to be mapped as code.
int register_file(int descriptor);

// Returns the program that started this process. `replaced` is the image that it had before its exec, if it had one.
int find_parent_program(int replaced);
void begin_image(int program, int parent_program);
// Makes this image's first counters those that another's log describes.
void inherit_counters(int parent, u32 count);
// A parent takes the image for its child, so that the launcher keeps the parent's log for as long as it is needed.
int take_image_for_fork();
void adopt_image(int taken);
// Gives the thread new counters, which belong to this image.
void map_counters(Thread *t);

LoggedInstruction logged(const Instruction &one);
// These two return the number of the counter that they describe.
u32 log_block(int file, u64 offset, Way way, const Instruction *all, int count);
u32 log_rest(u32 block, int first_instruction);
u32 next_counter();
void log_command(char **arguments);
void log_test(std::string_view name);
void log_bytes(LogEntry::Kind kind, std::string_view bytes);
void log_finding(LogEntry::Kind kind, const auto &finding) { log_bytes(kind, {(const char *)&finding, sizeof finding}); }
std::string_view current_test();
