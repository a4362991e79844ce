// The code cache: the program's basic blocks, translated and linked to each other.
// All but `exit_of` and `is_in_cache` need the lock.
#pragma once

#include "engine/emitter.h"
#include "engine/regions.h"

constexpr int LONGEST_BLOCK = 256;
constexpr u64 FIRST_LONG_ADDRESS = 1ul << 31;

// Where an instruction's translation starts, and what a fault in it must undo.
struct Spot {
    u32 host;
    u32 vector_state;
    u32 rest_counter;  // This counts how often the block was left here, or is 0 if it never was.
    u16 guest;
    u8 spilled_base;  // A register that was spilled to reach a far operand, or 0.
    bool is_rax_spilled;
};

struct Block {
    u64 pc;
    u8 *body;
    Spot *spots;
    Block *next_in_bucket, *next_in_page;
    Block *oldest;  // The first translation of this address, which may be this one.
    u32 counter;
    u16 size, count;
    u16 counted_at;  // The instruction before which the counter goes up.
    bool is_dead, counter_spills_rax;
    // Only a shared block has these. The builder has left a lookup entry of this way just before its body.
    u8 part;
    Way way;
    u16 entry_size, entry_detail;
};

std::span<u8> bytes_of(auto &object) { return {(u8 *)&object, sizeof object}; }
inline u64 hash_of(u64 pc) { return pc >> 2 ^ pc >> 17; }

// Why translated code called the engine.
struct Exit {
    enum Kind : u8 {
        LINK,         // A jump has not yet been pointed at its target.
        MISS,         // An indirect jump has not yet seen this target.
        SYSTEM_CALL,
        EMULATE,      // `run` holds instructions with their handlers.
        ILLEGAL,
        UNSUPPORTED,
        BREAKPOINT,
        STALE,        // The block's source has changed.
        SETENV,
        UNSETENV,
        // The rest, but for HOST_FAULT, belong to checks/, which keeps what it needs right after the exit.
        UNKNOWN_CALLEE,
        DOUBTFUL_RETURN,
        DOUBTFUL_ACCESS,
        ENTER_ALLOCATOR,
        LEAVE_ALLOCATOR,
        COMPARE_HALVES,
        PREPARE_TO_SPOIL,
        SPOIL,
        HOST_FAULT,   // The host's signal handler sent the thread here, from the middle of a block.
    } kind;
    bool writes_flags, uses_fs;
    Block *block;
    u64 pc;
    u8 *host;  // The end of the jump to patch, or where to go on.

    bxInstruction_c *run() { return (bxInstruction_c *)(this + 1); }
};

// Whether another thread may be running translated code.
extern bool has_threads;
extern u32 host_fault_exit;

// Returns where the cache starts, which is at `wanted` if there is room.
u8 *start_cache(u8 *wanted);
Exit *exit_of(Thread *t);
bool is_in_cache(u64 address);
// These return null if there is no code at the address.
Block *block_at(u64 pc);
u8 *link(Exit *exit);
bool has_translation(u64 pc);
// A shared block has a translation even where it has not run.
bool has_run(u64 pc);
Block *block_holding(u64 host_address);
// Sends whatever leads to a block on to the next translation of its address.
void kill(Block *block);
// Returns false if the instruction is not all in executable memory.
bool decode_at(Instruction &one, u64 pc);

// --- For lookup.cc

extern bool is_building;
// Returns the live translation of an address, or null.
Block *find(u64 pc);
// Call this before adding a block or an entry.
void make_room();
Block *translate(u64 pc, Way way = Way::direct);

// --- For sharing.cc and snapshot.cc

u8 *cache_start();
bool is_in_code_memory(const u8 *address);
std::span<Block> all_blocks();
// From now on no translation runs in this process.
void start_building();
// The result lasts until the next translation.
std::span<const Instruction> decode_block(u64 pc);
void translate_after_last_jump(u64 pc);
// Links the blocks that have been built since the last call to each other, and forgets their addresses.
void finish_part();
// All that a snapshot must keep of the cache: whole pages, and the variables that say where they end.
std::array<std::span<u8>, 5> cache_memory();
std::array<std::span<u8>, 6> cache_variables();

// --- For writer.cc and checks/

void *allocate(u64 size);
u32 number_of(const void *allocation);
void *allocation_of(u32 number);
Exit *new_exit(Exit::Kind kind, u64 pc, int run_length = 0);
void emit_exit(Emitter &to, Exit *exit);
// Ends a patchable jump with the way to `pc`.
void emit_target(u64 pc);
void emit_push(u64 return_address);

// --- writer.cc

// Translates `block.count` instructions. If that is 0, the first of `all` is one that cannot run.
void write_block(Block &block, const Instruction *all, const Region &region, bool must_compare);
