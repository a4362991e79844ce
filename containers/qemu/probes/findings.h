/*
 * What the probes ask of the launcher. These calls travel as those of counter/ledger.h do.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#pragma once

#include <stdint.h>

#include "watching.h"

typedef enum {
    /* (file or LEDGER_GENERATED, address for its FilePlan) */
    CALL_PLAN = 200,
    /* (ledger, address of a Finding) */
    CALL_FINDING,
    /* (address of a zeroed Mutant). It stays so if no option asks for any of it. */
    CALL_MUTANT,
    /* The mutant has changed a bit. */
    CALL_CHANGED,
} ProbeCall;

typedef struct {
    struct Watch watch;
    uint32_t finds_outlets;
    /* It is 0 unless a mutant is planned. */
    uint64_t identity;
} FilePlan;

typedef struct {
    int32_t file;
    /* For generated code it is the address. */
    uint64_t offset;
} FilePlace;

typedef enum {
    FOUND_BREACH,
    FOUND_OVERRUN,
    /* An access of the culprit's file came near the edge of a known block. */
    FOUND_HEAP_USE,
} FindingKind;

/* containers/README.md explains the fields. */
typedef struct {
    int32_t kind;
    int32_t test;
    FilePlace culprit;
    /* The culprit's bytes, and its mode as in LedgerBlock. */
    uint8_t code[8];
    uint32_t mode;

    char what[16];
    FilePlace entry, ret, call;
    uint32_t is_direct;

    uint32_t is_store;
    uint64_t size, block_size;
    int64_t position;
} Finding;
