// The memory that the launcher shares with every process of the program.
//
// Threads count directly in this memory, so exec, a crash and SIGKILL lose nothing and need no flush. It is a
// System V segment, because that takes no descriptor and no file, and so survives a program that closes everything.
// Only the pages in use take memory. Nothing here is locked, since a process may be killed at any point.
#pragma once

#include <atomic>
#include <climits>

#include "chip/chip.h"
#include "counts/mutant.h"
#include "counts/watching.h"

// The launcher runs a program by running the engine with the program's own arguments, and with this as the last
// variable. engine/linux/start.cc reads its fields.
constexpr std::string_view HANDOVER = "PROOFMATRIX_TRANSLATOR=";
// In the place of the descriptor, this asks the engine to look for the command. PATH is then the list of folders.
constexpr int SEARCH_FOR_COMMAND = -1;
// And this asks it to build a snapshot of shared translations. PATH is then the descriptor to write it to.
constexpr int BUILD_SNAPSHOT = -2;

constexpr u32 MAX_BLOCKS = 8 << 20, MAX_IMAGES = 2048, MAX_THREADS = 4096, MAX_FILES = 1 << 16, MAX_CRASHES = 1 << 16;
constexpr u32 MAX_SHARED_BLOCKS = 1 << 16, INODE_BUCKETS = 1 << 16;
constexpr int SNAPSHOT_SEALS = F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW;
constexpr u64 LOG_BYTES = 256 << 20, COUNTER_BYTES = MAX_BLOCKS * sizeof(long);
constexpr int NO_IMAGE = -1, GENERATED_CODE = -1, VDSO_CODE = -2, NO_CODE = -3;
// In place of a parent's program: the one that started the launcher, and none at all.
constexpr int CALLER = -1, NO_PARENT = -2;
// In place of the program of the engine that builds a snapshot.
constexpr int BUILDER = -3;
// In place of a sharer's id, until it has started.
constexpr int UNBORN = -1;
constexpr int EMULATOR_FAULT = 125;

// A process takes a free slot, fills it in and makes it live. Only the launcher frees it again.
enum class Slot : u32 { free, taken, live };

// The life of a process from a fork or an exec until its next exec or its end. It has one code cache and one log.
struct ImageRecord {
    std::atomic<Slot> state;
    std::atomic<int> pid;  // This is 0 until the fork has happened.
    std::atomic<bool> is_replaced;
    // This is cleared when the process exits or crashes. So if it ends with this set, it was killed.
    std::atomic<bool> is_at_work;
    // The blocks below `first_block` are described in the parent's log. That is the process that forked this one, or
    // the builder of its snapshot.
    int parent;
    u32 first_block;
    int program;  // An index into `files`.
    // The program that started the process. It may have gone on to an exec since.
    int parent_program, parent_pid;
    std::atomic<u64> log_size;
};

struct LoggedInstruction {
    u16 opcode;
    u8 vector_length : 3;
    u8 is_slow : 1;  // It runs on Bochs's handler.
    u8 size;
};

struct CodePlace {
    int file;
    u64 offset;
};

// These two become counts::Breach and counts::Overrun.
struct LoggedBreach {
    // A lower number is that of a general register.
    enum Mode { DIRECTION = 16, MMX, X87_CONTROL, ROUNDING, FLUSHING, UPPER_HALVES };
    int what;
    bool is_direct;
    LoggedInstruction instruction;
    CodePlace culprit, entry, ret, call;
};

struct LoggedOverrun {
    bool is_store;
    LoggedInstruction instruction;
    CodePlace place;
    u64 size, block_size;
    long position;
};

struct LoggedOutlet {
    CodePlace place;
    unsigned kind;
    Lanes lanes;
    u64 identity;
};

// How a block was first entered: by a direct jump, or through a lookup entry of one of three kinds.
enum class Way : u8 { direct, lookup, plain_return, checked_return };

// An entry of a log. Each BLOCK and each REST describes the next of the image's counters.
struct LogEntry {
    enum Kind : u8 {
        BLOCK,    // `count` instructions follow.
        REST,     // The counter says how often `block` was left before its instruction number `count`.
        COMMAND,  // `count` bytes follow, with a zero after each argument.
        TEST,     // `count` bytes follow, which name the test that runs from now on. They may be none.
        BREACH,   // A LoggedBreach follows.
        OVERRUN,  // A LoggedOverrun follows.
        OUTLET,   // A LoggedOutlet follows.
        HEAP_USE, // The CodePlace of an access that came near a heap block follows.
    } kind;
    Way way;
    u16 count;
    union {
        int file;
        u32 block;
    };
    u64 offset, time;

    u64 payload_size() const { return kind == BLOCK ? count * sizeof(LoggedInstruction) : kind == REST ? 0 : count; }
    u64 size() const { return sizeof *this + round_up(payload_size(), alignof(LogEntry)); }
};

struct CrashRecord {
    int image, signal, file;
    u64 offset, pc, address, time;
    u32 alignment;
    LoggedInstruction instruction;
    u8 bytes[LONGEST_INSTRUCTION];
    char program_name[16];
    int program, parent_program;
    bool is_fetch; // No instruction could be read at `pc`.
};

struct ThreadRecord {
    std::atomic<Slot> state;
    int image;
    // The id of another process that counts here because it shares the image's memory, or 0.
    std::atomic<int> sharer;
    CrashRecord latest_fault;
};

// A file that a process maps as code. The process waits until the launcher has opened it, so it may then be deleted.
struct FileRecord {
    enum State : u32 { UNUSED, ASKED, OPENED };
    // `changed` is the time of the last change to the inode, which `cp -p` cannot set back.
    struct Identity {
        u64 device, inode, size, modified, changed;
        bool operator==(const Identity &) const = default;
    };

    std::atomic<State> state;
    Identity identity;
    int thread_id, descriptor;
    // The offsets of these functions in a C library, or 0. Through them pytest says which test is running.
    u64 setenv, unsetenv;
    Watch watch;
    u64 code_identity;  // It is known only if there is a mutant.
    // Its last change is so long ago that any new one must give it another identity.
    bool is_settled;
    // A process of the launch has had it open for writing, so its code may change at any time.
    std::atomic<bool> has_writer;
};

// A block that the launcher wants in the next snapshot.
struct Wish {
    int file;
    Way way;
    u64 offset;
};

struct Sharing {
    std::atomic<int> descriptor;  // The launcher's own for the newest snapshot, or 0.
    std::atomic<u32> wish_count;
    Wish wishes[MAX_SHARED_BLOCKS];
};

// Why a launch has to end early.
struct Ending {
    enum Kind : u32 { NONE, BEING_WRITTEN, ENGINE_FAULT, UNSUPPORTED };
    std::atomic<Kind> kind;
    char reason[PATH_MAX + 256];
};

struct Ledger {
    int launcher_pid;
    bool has_fast_paths, has_fallbacks, finds_outlets;
    Watch watch;  // It has every check that is on, and applies to generated code.
    // A futex on which the launcher waits for something to do.
    std::atomic<u32> doorbell;
    // No slot at or above these has been used.
    std::atomic<u32> image_count, thread_count, file_count, crash_count;
    // A process that has changed its user asks for the segment before an exec. The launcher answers in `owner`.
    std::atomic<u32> borrower, wanted_owner, owner;
    std::atomic<u32> filter_bytes;
    // How often a file of code has been opened for writing.
    std::atomic<u32> writer_count;
    char engine_path[PATH_MAX];
    Chip chip;
    Ending ending;
    Mutant mutant;
    // An estimate of the time that each opcode has spent in its handler, in ticks of the time-stamp counter.
    std::atomic<u64> handler_ticks[BX_IA_LAST];

    ImageRecord images[MAX_IMAGES];
    ThreadRecord threads[MAX_THREADS];
    Sharing sharing;
    // Whether a file has been opened for writing, by the low bits of its inode's number.
    std::atomic<bool> was_opened_to_write[INODE_BUCKETS];
    FileRecord files[MAX_FILES];
    char paths[MAX_FILES][PATH_MAX];
    // A crash is reported only if its flag is still set at the end. A handler that recovers after all clears it.
    std::atomic<bool> crash_stands[MAX_CRASHES];
    CrashRecord crashes[MAX_CRASHES];
    char cpuinfo[4 << 20];
    // The program's seccomp filters, which must outlive an exec.
    alignas(u64) u8 filters[256 << 20];

    alignas(PAGE) u8 logs[MAX_IMAGES][LOG_BYTES];
    alignas(PAGE) long counters[MAX_THREADS][MAX_BLOCKS];
};

extern Ledger *ledger;
