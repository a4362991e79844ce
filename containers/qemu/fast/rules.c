/*
 * Find the rule for a call of a helper, and make its operation.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "hw/core/cpu.h"
#include "exec/cpu-common.h"
#include "exec/helper-head.h.inc"
#include "tcg/helper-info.h"
#include "tcg/tcg-gvec-desc.h"
#include "rules.h"
#include "writer.h"

/* Larger constants are passed in registers, so that there are few to keep. */
enum { SMALL_CONSTANT = 64 };

typedef struct {
    const RuleTable *table;
    const Rule *rule;
    int size;
} Entry;

static GHashTable *entries;

static void add_names(char *name, Entry *entry)
{
    char *open = strchr(name, '{');

    if (!open) {
        g_hash_table_insert(entries, g_strdup(name), entry);
        return;
    }
    char *close = strchr(open, '}');
    for (char *choice = open + 1; choice <= close; choice += strcspn(choice, ",}") + 1) {
        char chosen[128];
        char *end = mempcpy(mempcpy(chosen, name, open - name), choice, strcspn(choice, ",}"));
        strcpy(end, close + 1);
        add_names(chosen, entry);
    }
}

static void add_rule(const RuleTable *table, const Rule *rule)
{
    const char *star = strchrnul(rule->name, '*');

    for (int size = 1; size <= 8; size *= 2) {
        if (rule->sizes & size) {
            char name[128];
            char *end = mempcpy(name, rule->name, star - rule->name);
            strcpy(*star ? stpcpy(end, table->suffixes[ctz32(size)]) : end, *star ? star + 1 : "");
            Entry *entry = g_new(Entry, 1);
            *entry = (Entry){ table, rule, size };
            add_names(name, entry);
        }
    }
}

static const Entry *find_entry(const char *name)
{
    if (!entries) {
        entries = g_hash_table_new(g_str_hash, g_str_equal);
        for (const RuleTable *table = rule_tables; table->rules; table++) {
            for (const Rule *rule = table->rules; rule->name; rule++) {
                add_rule(table, rule);
            }
        }
    }
    return g_hash_table_lookup(entries, name);
}

static bool lists(const char *letters, char letter)
{
    return letters && strchr(letters, letter);
}

static void shape_operand(Operand *operand, const Rule *rule, char letter, int size)
{
    operand->size = lists(rule->wide, letter) ? 2 * size : size;
    operand->type = lists(rule->signed_ones, letter) ? SIGNED : lists(rule->unsigned_ones, letter) ? UNSIGNED : rule->type;
}

void apply_rule(Operation *op, const Rule *rule, int size)
{
    op->action = rule->action;
    op->rounds = rule->rounds;
    op->saturates = rule->saturates;
    op->detail = rule->detail;
    shape_operand(&op->d, rule, 'd', size);
    shape_operand(&op->n, rule, 'n', size);
    shape_operand(&op->m, rule, 'm', size);
    shape_operand(&op->a, rule, 'd', size);
}

bool choose_lane(Operation *op, const Rule *rule, int size)
{
    int least = MAX(op->action->least_lane, lists(rule->wide, 'l') ? 2 * size : 1);

    op->lane = MAX(MAX(op->d.size, op->n.size), least);
    if (op->d.source == BITS) {
        op->d.size = op->lane;
    }
    return op->lane <= 8;
}

/* A front end makes each pointer just before the call, by adding a constant to the address of the state. */
static bool find_state_offset(TCGTemp *pointer, int64_t *offset)
{
    TCGTemp *state = tcgv_ptr_temp(tcg_env);

    *offset = 0;
    for (TCGOp *op = tcg_last_op(); pointer != state; op = QTAILQ_PREV(op, link)) {
        const TCGOpDef *definition = &tcg_op_defs[op->opc];
        if (op->opc == INDEX_op_insn_start || (definition->flags & TCG_OPF_BB_END)) {
            return false;
        }
        /* No helper or pair of results is such a pointer. */
        if (definition->nb_oargs != 1 || arg_temp(op->args[0]) != pointer) {
            continue;
        }
        if (op->opc == INDEX_op_add && arg_temp(op->args[2])->kind == TEMP_CONST) {
            *offset = arg_temp(op->args[2])->val;
        } else if (op->opc != INDEX_op_mov) {
            return false;
        }
        return arg_temp(op->args[1]) == state;
    }
    return true;
}

static Operand operand_of(Argument argument)
{
    if (argument.kind == IMMEDIATE) {
        return CONSTANT_OF(argument.value);
    }
    return (Operand){ .source = argument.kind == INPUT ? SCALAR : VECTOR, .offset = argument.value };
}

/* Returns false if a descriptor or a constant is not constant. */
static bool assign_role(Operation *op, Call *call, char role, Argument argument)
{
    Operand operand = operand_of(argument);

    switch (role) {
    case 'd': op->d = operand; break;
    case 'n': op->n = operand; break;
    case 'm': op->m = operand; break;
    case 'a': op->a = operand; break;
    case 'b': op->d = op->a = operand; break;
    case 'f': op->d = op->n = operand; break;
    case 'i': op->inactive = operand; break;
    case 'p': op->predicate.offset = argument.value; break;
    case 's': op->status.offset = argument.value; break;
    case 'c':
        call->data = argument.value;
        return argument.kind == IMMEDIATE;
    case 'D':
        call->data = simd_data(argument.value);
        call->bytes = simd_oprsz(argument.value);
        call->most_bytes = simd_maxsz(argument.value);
        return argument.kind == IMMEDIATE;
    }
    return true;
}

static bool read_arguments(Operation *op, Call *call, const TCGHelperInfo *info, TCGTemp **arguments, TCGTemp **inputs)
{
    const char *roles = call->rule->roles;
    int input_count = 0;

    assert(strlen(roles) == info->nr_in);
    for (int i = 0; roles[i]; i++) {
        Argument *argument = &op->fallback.arguments[i];
        TCGTemp *temp = arguments[i];
        bool is_constant = temp->kind == TEMP_CONST && !lists("xy", roles[i]);

        if (extract32(info->typemask, (i + 1) * 3, 3) == dh_typecode_ptr) {
            argument->kind = STATE_POINTER;
            if (!find_state_offset(temp, &argument->value)) {
                return false;
            }
        } else if (is_constant && (roles[i] == 'D' || (temp->val > -SMALL_CONSTANT && temp->val < SMALL_CONSTANT))) {
            *argument = (Argument){ IMMEDIATE, temp->val };
        } else {
            *argument = (Argument){ INPUT, input_count };
            inputs[input_count++] = temp;
        }
        if (!assign_role(op, call, roles[i], *argument)) {
            return false;
        }
    }
    return true;
}

/* A block that is first met while the guest flushes to zero gets hot paths that can. */
static void guess_flushing(Operation *op)
{
    const float_status *status = (void *)((char *)cpu_env(current_cpu) + op->status.offset);

    op->status.flushes = op->status.may_flush && (status->flush_to_zero || status->flush_inputs_to_zero);
}

bool fast_replace_call(void *function, TCGHelperInfo *info, TCGTemp *result, TCGTemp **arguments)
{
    const Entry *entry = fast_vectors && !tcg_ctx->emit_before_op ? find_entry(info->name) : NULL;

    if (!entry) {
        return false;
    }
    const Rule *rule = entry->rule;
    Operation op = { .fallback = { .function = function, .count = info->nr_in } };
    Call call = { .rule = rule, .name = info->name, .size = entry->size };
    TCGTemp *inputs[MOST_INPUTS] = { 0 };

    if (!read_arguments(&op, &call, info, arguments, inputs)) {
        return false;
    }
    if (result && op.d.source == UNUSED) {
        op.d.source = SCALAR;
    }
    apply_rule(&op, rule, call.size);
    if (!entry->table->complete(&op, &call) || (rule->adjust && !rule->adjust(&op, &call))) {
        return false;
    }
    guess_flushing(&op);
    return choose_lane(&op, rule, call.size) && add_operation(&op, result, inputs);
}

bool keep_high_half(Operation *op, const Call *call)
{
    op->right_shift = call->size * 8;
    return true;
}

bool multiply_fractions(Operation *op, const Call *call)
{
    op->right_shift = call->size * 8 - 1;
    return true;
}

bool zero_is_m(Operation *op, const Call *call)
{
    op->m.source = CONSTANT;
    return true;
}

bool zero_is_n(Operation *op, const Call *call)
{
    op->n.source = CONSTANT;
    return true;
}

void move_vector(Operation *op, bool is_store, int offset, int memory_size)
{
    Operand *in_state = is_store ? &op->n : &op->d, *in_memory = is_store ? &op->d : &op->n;

    op->action = &MOVE;
    in_state->source = VECTOR;
    in_state->offset = offset;
    in_memory->source = MEMORY;
    in_memory->size = memory_size;
    op->span = span_of(op->count, memory_size, is_store);
}

void move_fields(Operation *op, bool is_store, int fields)
{
    op->action = is_store ? &STORE_FIELDS : &LOAD_FIELDS;
    op->fields = fields;
    op->span = op->count * op->d.size * fields;
}
