/*
 * Spoil the results of the mutant's kernel.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "hooks.h"
#include "probes.h"
#include "test_lines.h"

typedef struct {
    Instruction instruction;
    /* Its offset in its file or its generated function. */
    uint64_t salt;
} Victim;

/* This is a copy of the launcher's, so a change must be reported. */
static struct Mutant mutant;
static __thread uint8_t overwritten[MOST_STORED];

bool start_mutant(void)
{
    counter_call(CALL_MUTANT, (long)&mutant, 0);
    return mutant.kind;
}

const char *probes_announced_test(const char *text, size_t *size)
{
    return mutant.reads_test_lines ? test_line_name(text, text + *size, size) : NULL;
}

void note_sabotage(void)
{
    static bool is_reported;

    /* The flag comes last, since another thread may end the process as soon as it has seen it. */
    if (!is_reported) {
        counter_call(CALL_CHANGED, 0, 0);
        is_reported = true;
    }
}

static void spoil(void *bytes, const uint8_t *before, size_t size, uint64_t salt)
{
    mutant_spoil(&mutant, bytes, before, size, salt);
    if (mutant.has_changed) {
        note_sabotage();
    }
}

void spoil_register(const Instruction *one, void *bytes, size_t size)
{
    spoil(bytes, NULL, size, container_of(one, Victim, instruction)->salt);
}

/* Where the bytes cannot be read, the store is about to fault. */
static void before_store(CPUArchState *env, const Victim *victim, vaddr address)
{
    Pieces pieces;
    size_t size = 0;

    pieces_at(env, &victim->instruction, address, &pieces);
    for (int i = 0; i < pieces.count && size + pieces.each[i].size <= MOST_STORED; i++) {
        read_guest(pieces.each[i].start, overwritten + size, pieces.each[i].size);
        size += pieces.each[i].size;
    }
}

static void after_store(CPUArchState *env, const Victim *victim, vaddr address)
{
    Pieces pieces;
    size_t size = 0;

    if (!(outlet_of_store(env, &victim->instruction.access, address) & mutant.outlets)) {
        return;
    }
    pieces_at(env, &victim->instruction, address, &pieces);
    for (int i = 0; i < pieces.count && size + pieces.each[i].size <= MOST_STORED; i++) {
        spoil(g2h_untagged(pieces.each[i].start), overwritten + size, pieces.each[i].size, victim->salt);
        size += pieces.each[i].size;
    }
}

static void on_register_outlet(CPUArchState *env, const Victim *victim)
{
    if (mutant.kind != MUTANT_IDLE) {
        guest_sabotage(env, &victim->instruction);
    }
}

AfterProbe plant_mutant(const Instruction *one, FilePlace place)
{
    bool is_store = one->access.shape && one->access.is_store;
    unsigned outlets = is_store ? OUTLET_STORE | OUTLET_STACK : one->flow == FLOW_RETURN ? OUTLET_RETURN : one->outlet;

    if (!(outlets & mutant.outlets)) {
        return (AfterProbe){ 0 };
    }
    struct GeneratedFunction code = { .identity = plan_of(place.file)->identity };
    if (place.file == LEDGER_GENERATED) {
        code = generated_function(one->pc);
    }
    if (!mutant_covers(&mutant, code.identity, place.offset - code.start)) {
        return (AfterProbe){ 0 };
    }
    /* Only this shows that generated code was found again. */
    if (place.file == LEDGER_GENERATED) {
        counter_add_outlet((LedgerOutlet){ place.offset, place.file, outlets, LANES_NONE, code.identity });
    }
    Victim *victim = g_new(Victim, 1);
    *victim = (Victim){ *one, place.offset - code.start };
    if (one->flow == FLOW_RETURN) {
        gen_writing_probe(on_register_outlet, victim, NULL);
        return (AfterProbe){ 0 };
    }
    if (!is_store) {
        return (AfterProbe){ on_register_outlet, victim };
    }
    TCGv_i64 address = gen_address(&one->access);
    if (mutant.kind == MUTANT_DROP || mutant.kind == MUTANT_IDLE) {
        gen_probe(before_store, victim, address);
    }
    return (AfterProbe){ after_store, victim, address };
}
