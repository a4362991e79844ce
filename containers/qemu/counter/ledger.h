/*
 * What the counter inside QEMU and the launcher share.
 *
 * Each emulated process writes what it translated into a ledger, and each of its threads counts blocks in an
 * array of its own. Both are shared memory, which the launcher reads once the process is gone, however it ended.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include <stdint.h>

/* Only the pages that are touched take memory. */
#define LEDGER_MOST_BLOCKS (1u << 26)
#define LEDGER_MOST_CODE (1u << 30)
#define LEDGER_MOST_OUTLETS (1u << 26)

/* In place of the number that the launcher gave a file. */
#define LEDGER_GENERATED (-2)
#define LEDGER_VDSO (-3)

/* Straight-line code that QEMU translated. Blocks are numbered from 1. */
typedef struct {
    /* The offset in the file. For generated code it is the address. */
    uint64_t offset;
    uint64_t first_reached;
    int32_t file;
    int32_t test;
    /* Where its bytes lie in the ledger's `code`. */
    uint32_t code;
    uint16_t size;
    /* What the bytes alone do not say: 1 in streaming mode or in Thumb code, and the element's bits on RISC-V. */
    uint16_t mode;
} LedgerBlock;

/* A sighting of an outlet. counts/mutant.h gives the values of the last three fields. */
typedef struct {
    uint64_t offset;
    int32_t file;
    uint16_t kind, lanes;
    uint64_t identity;
} LedgerOutlet;

typedef struct {
    /* A forked child goes on running its parent's blocks, so its own begin where those end. */
    uint32_t first_block;
    uint32_t end_block;
    uint32_t code_size;
    /* Whether the program exited or got a fatal signal. A crash without it is QEMU's own. */
    uint32_t has_ended;
    uint32_t outlet_count;
    LedgerOutlet outlets[LEDGER_MOST_OUTLETS];
    LedgerBlock blocks[LEDGER_MOST_BLOCKS];
    uint8_t code[LEDGER_MOST_CODE];
} Ledger;

/* Element N is how often the thread entered block N. Element 0 is the number of the block that it is in. */
typedef uint64_t LedgerCounts[LEDGER_MOST_BLOCKS];

/* A block that a thread left before its end, or a fault outside any block. */
typedef struct {
    /* 0 where QEMU only starts the instruction again. */
    int32_t signal;
    /* 0 where the fault lies outside the block. */
    uint32_t block;
    uint32_t bytes_executed;
    int32_t file;
    uint64_t offset;
    uint64_t pc;
    /* The address that a memory operand named. */
    uint64_t address;
} LedgerFault;

/* The counter calls the launcher with ioctl(LEDGER_CALL, request, a, b), which a seccomp filter hands over. */
#define LEDGER_CALL (-0x706d71)

typedef enum {
    /* Returns the number of the launcher's chip. */
    CALL_CHIP,
    /* (descriptor of a new ledger, the parent's ledger or -1). Returns the ledger's number. */
    CALL_START,
    /* (ledger). A child is about to start, and will need these blocks even if its parent has ended by then. */
    CALL_FORK,
    /* (ledger, descriptor of a thread's counts) */
    CALL_THREAD,
    /* (descriptor of a file that is mapped as code, address for the offset of its setenv). Returns its number. */
    CALL_FILE,
    /* (address of a test's name, its length). Returns the test's number plus 1, or 0 for none. */
    CALL_TEST,
    /* (ledger, address of a LedgerFault) */
    CALL_FAULT,
    /* (ledger, signal). The process is giving up in the handler of that fault. */
    CALL_GIVE_UP,
    /* (address of a reason, its length). The counter cannot go on. */
    CALL_FAILED,
} LedgerCall;
