/*
 * In an ordinary run, list the instructions through which results leave vector registers, and see if lanes differ.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "exec/translation-block.h"
#include "probes.h"

/* A frame pointer, or the address of a spill, is at most this far above the stack pointer. */
enum { MOST_FRAME = 1 << 16 };
/* A probe gives up after the first number of visits. Its block is translated without it after the second number more. */
enum { MOST_VISITS = 1 << 13, IDLE_VISITS = 256 };

typedef struct {
    Instruction instruction;
    LedgerOutlet outlet;
    unsigned kind, visits, idle_visits;
    enum Lanes lanes;
} Store;

unsigned outlet_of_store(CPUArchState *env, const Access *access, vaddr address)
{
    bool is_in_frame = access->may_be_spill && address - value_of(env, STACK_POINTER) < MOST_FRAME;

    return is_in_frame || is_on_stack(access) ? OUTLET_STACK : OUTLET_STORE;
}

static void log_outlet(LedgerOutlet outlet, unsigned kind, enum Lanes lanes)
{
    outlet.kind = kind;
    outlet.lanes = lanes;
    counter_add_outlet(outlet);
}

static enum Lanes compare_lanes(CPUArchState *env, const Instruction *one, vaddr address)
{
    Pieces pieces;
    uint8_t stored[MOST_STORED];
    size_t size = 0;

    if (one->access.shape == WHOLE) {
        return mutant_compare_halves(g2h(env_cpu(env), address), one->access.span);
    }
    pieces_at(env, one, address, &pieces);
    for (int i = 0; i < pieces.count && size + pieces.each[i].size <= sizeof(stored); i++) {
        memcpy(stored + size, g2h_untagged(pieces.each[i].start), pieces.each[i].size);
        size += pieces.each[i].size;
    }
    return mutant_compare_halves(stored, size);
}

/* Threads may race here. That can repeat a row or lose a visit, and the launcher keeps the greatest sighting. */
static void after_store(CPUArchState *env, Store *store, vaddr address)
{
    const Instruction *one = &store->instruction;

    if (store->lanes >= LANES_UNKNOWN) {
        if (++store->idle_visits % IDLE_VISITS == 0) {
            WITH_MMAP_LOCK_GUARD() {
                tb_invalidate_phys_range(env_cpu(env), one->pc, one->pc);
            }
        }
        return;
    }
    unsigned kind = outlet_of_store(env, &one->access, address);
    enum Lanes lanes = compare_lanes(env, one, address);
    if (++store->visits >= MOST_VISITS) {
        lanes = MAX(lanes, LANES_UNKNOWN);
    }
    if (lanes > store->lanes || !(store->kind & kind)) {
        store->kind |= kind;
        store->lanes = MAX(lanes, store->lanes);
        log_outlet(store->outlet, kind, store->lanes);
    }
}

/* What a store has shown outlives its translation. */
static Store *store_at(const Instruction *one, LedgerOutlet outlet)
{
    static GHashTable *stores;

    stores = stores ?: g_hash_table_new(NULL, NULL);
    Store *store = g_hash_table_lookup(stores, (void *)one->pc);
    bool is_same_code = store && store->instruction.word == one->word && !memcmp(&store->outlet, &outlet, sizeof(outlet));
    if (is_same_code && (store->lanes >= LANES_UNKNOWN || !memcmp(&store->instruction.access, &one->access, sizeof(Access)))) {
        return store;
    }
    store = g_new0(Store, 1);
    store->instruction = *one;
    store->outlet = outlet;
    g_hash_table_insert(stores, (void *)one->pc, store);
    return store;
}

AfterProbe watch_outlet(const Instruction *one, FilePlace place)
{
    const Access *access = &one->access;

    /* A generated function that has no other outlet needs its identity too. */
    unsigned kind = one->flow == FLOW_RETURN && place.file == LEDGER_GENERATED ? OUTLET_RETURN : one->outlet;
    if (!kind && !(access->shape && access->is_store)) {
        return (AfterProbe){ 0 };
    }
    LedgerOutlet outlet = { place.offset, place.file };
    if (place.file == LEDGER_GENERATED) {
        outlet.identity = generated_function(one->pc).identity;
    }
    if (kind) {
        log_outlet(outlet, kind, LANES_NONE);
    } else if (is_on_stack(access)) {
        log_outlet(outlet, OUTLET_STACK, LANES_NONE);
    } else if (access->shape == WHOLE && access->span < 2 * MUTANT_HALF && !access->may_be_spill) {
        log_outlet(outlet, OUTLET_STORE, LANES_NONE);
    } else {
        Store *store = store_at(one, outlet);
        if (store->lanes < LANES_UNKNOWN) {
            return (AfterProbe){ after_store, store, gen_address(access) };
        }
    }
    return (AfterProbe){ 0 };
}
