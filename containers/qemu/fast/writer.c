/*
 * Write an operation's three paths. The hot one lies in the block, and assumes what is usual. The careful one and the call
 * of the fallback follow the block's end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "exec/translation-block.h"
#include "writer.h"

/* No path is this long, but one may be far longer than the margin that TCG leaves at the end of its buffer. */
enum { LONGEST_PATH = 1 << 16 };
/* A careful path follows the guest's count of lanes only in vectors of up to this many bytes. */
enum { LONGEST_CUT = 256 };

static const TCGReg argument_registers[] = { TCG_REG_RDI, TCG_REG_RSI, TCG_REG_RDX, TCG_REG_RCX, TCG_REG_R8, TCG_REG_R9 };
static const TCGRegSet preserved_by_calls = BIT(TCG_REG_RBX) | BIT(TCG_REG_RBP) | BIT(TCG_REG_R12) | BIT(TCG_REG_R13) |
                                            BIT(TCG_REG_R14) | BIT(TCG_REG_R15);

static Site *cold_sites;

void fast_begin_block(void)
{
    cold_sites = NULL;
    forget_verdicts();
}

Site *site_of(const TCGOp *op)
{
    if (op->opc != INDEX_op_fast && op->opc != INDEX_op_fast_value) {
        return NULL;
    }
    return (Site *)op->args[(op->opc == INDEX_op_fast_value) + MOST_INPUTS];
}

static bool can_mask(const Operation *op)
{
    if (op->action->write) {
        return op->action->can_mask;
    }
    /* The host has no masked store of small elements, and another thread may own the bytes between them. */
    return op->d.source != BITS && op->d.source != PREDICATE && (op->d.source != MEMORY || op->d.size >= 4);
}

static bool can_cut(const Operation *op)
{
    return op->length.is_guessed && op->length.most && op->length.most * op->lane <= LONGEST_CUT && can_mask(op);
}

static bool is_masked(const Operation *op, bool is_careful)
{
    return op->predicate.stride && can_mask(op) && (is_careful || !assumes_full_predicate(op));
}

static bool has_careful_path(const Operation *op)
{
    bool has_floats = !op->action->write && op->action->check != NO_FLOATS;

    return op->action->has_careful_path || has_floats || can_cut(op) || (assumes_full_predicate(op) && can_mask(op));
}

static bool touches_memory(const Operation *op)
{
    return op->span || op->d.source == MEMORY || op->n.source == MEMORY;
}

int span_of(int count, int size, bool is_store)
{
    int bytes = count * size;

    return is_store || (bytes >= 4 && is_power_of_2(bytes)) ? bytes : ROUND_UP(bytes, YMM_BYTES);
}

bool add_operation(const Operation *operation, TCGTemp *output, TCGTemp *const inputs[MOST_INPUTS])
{
    if (operation->predicate.stride && !assumes_full_predicate(operation) && !can_mask(operation)) {
        return false;
    }
    Site *site = tcg_malloc(sizeof(Site));
    *site = (Site){ .op = *operation, .output_size = output ? tcg_type_size(output->type) : 0 };
    share_verdict(site, is_masked(operation, false));
    share_zeros(site);

    TCGOp *op = tcg_emit_op(output ? INDEX_op_fast_value : INDEX_op_fast, MOST_INPUTS + 2);
    int next = 0;
    TCGOP_TYPE(op) = output ? output->type : TCG_TYPE_I64;
    if (output) {
        op->args[next++] = temp_arg(output);
    }
    for (int i = 0; i < MOST_INPUTS; i++) {
        op->args[next++] = temp_arg(inputs && inputs[i] ? inputs[i] : tcgv_ptr_temp(tcg_env));
    }
    op->args[next] = (uintptr_t)site;
    return true;
}

/* Within one page, an access faults at its first byte or not at all, so nothing is left half done. */
static void guard_memory(Path *path)
{
    const Operation *op = path->op;
    int span = path->is_cut ? span_of(path->count, MIN(op->d.size, op->n.size), op->d.source == MEMORY) : op->span;

    if (op->span) {
        general(LEA, 4, SCRATCH, AT(path->inputs[0], span - 1));
        general(XOR_FROM, 4, SCRATCH, path->inputs[0]);
        general_imm(TEST_IMM, 4, SCRATCH, -HOST_PAGE);
        jump(IF_NOT_ZERO, path->failed);
    }
    if (path->is_masked) {
        general_imm(TEST_BYTE, 1, STATE(op->predicate.offset), 1);
        jump(IF_ZERO, path->failed);
    }
}

static void write_path(Site *site, bool is_careful)
{
    const Operation *op = &site->op;
    Path path = site->start;

    path.is_careful = is_careful;
    path.otherwise = !is_careful && has_careful_path(op) ? &site->doubtful : &site->failed;
    path.is_cut = is_careful && can_cut(op);
    path.count = path.is_cut ? op->length.most : op->count;
    path.is_masked = is_masked(op, is_careful);
    require_assumptions(&path, &site->verdict);
    if (touches_memory(op)) {
        guard_memory(&path);
    }
    set_width(XMM_BYTES);
    (op->action->write ?: write_lanes)(&path);
}

static Place slot_of(TCGReg reg)
{
    return STACK(reg < TCG_REG_XMM0 ? SAVED_GENERAL + reg * 8 : SAVED_VECTORS + (reg - TCG_REG_XMM0) * YMM_BYTES);
}

static void move_registers(TCGRegSet registers, bool saves)
{
    for (; registers; registers &= registers - 1) {
        TCGReg reg = ctz32(registers);
        if (reg < TCG_REG_XMM0) {
            general(saves ? MOV_TO : MOV_FROM, 8, REGISTER(reg), slot_of(reg));
        } else {
            op2((saves ? VMOVUPS_TO : VMOVUPS) | ONLY_YMM, REGISTER(reg), slot_of(reg));
        }
    }
}

static void pass_argument(Site *site, int number)
{
    Argument argument = site->op.fallback.arguments[number];
    bool is_on_stack = number >= ARRAY_SIZE(argument_registers);
    Place reg = is_on_stack ? SCRATCH : REGISTER(argument_registers[number]);

    switch (argument.kind) {
    case STATE_POINTER:
        general(LEA, 8, reg, STATE(argument.value));
        break;
    case IMMEDIATE:
        load_immediate(reg, argument.value);
        break;
    case INPUT:
        load_general(reg, slot_of(site->start.inputs[argument.value].reg), 8);
        break;
    case RETURN_ADDRESS:
        load_immediate(reg, (uintptr_t)site->resume);
        break;
    }
    if (is_on_stack) {
        store_general(STACK((number - ARRAY_SIZE(argument_registers)) * 8), reg, 8);
    }
}

static void write_fallback(Site *site)
{
    const Operation *op = &site->op;
    TCGRegSet saved = site->live;

    assert(op->fallback.function);
    for (int i = 0; i < op->fallback.count; i++) {
        if (op->fallback.arguments[i].kind == INPUT) {
            tcg_regset_set_reg(saved, site->start.inputs[op->fallback.arguments[i].value].reg);
        }
    }
    move_registers(saved, true);
    for (int i = 0; i < op->fallback.count; i++) {
        pass_argument(site, i);
    }
    call(op->fallback.function);
    if (site->start.has_output) {
        /* TCG takes the upper half of a 32-bit value's register to be clear. */
        general(MOV_FROM, site->output_size, site->start.output, REGISTER(TCG_REG_RAX));
    }
    move_registers(site->live, false);
}

/* Without room, it makes TCG see that the buffer is full. */
static bool has_room(TCGContext *s)
{
    if (s->code_ptr + LONGEST_PATH <= (uint8_t *)s->code_gen_highwater) {
        return true;
    }
    s->code_ptr = s->code_gen_highwater + 1;
    return false;
}

void fast_write(TCGContext *s, bool has_result, const TCGArg *arguments)
{
    Site *site = (Site *)arguments[has_result + MOST_INPUTS];

    if (!has_room(s)) {
        return;
    }
    site->start = (Path){ .op = &site->op, .has_output = has_result, .count = site->op.count, .failed = &site->failed };
    for (int i = 0; i < MOST_INPUTS; i++) {
        site->start.inputs[i] = REGISTER(arguments[has_result + i]);
    }
    for (TCGReg reg = 0; reg < TCG_TARGET_NB_REGS; reg++) {
        if (s->reg_to_temp[reg] && !tcg_regset_test_reg(preserved_by_calls, reg)) {
            tcg_regset_set_reg(site->live, reg);
        }
    }
    if (has_result) {
        site->start.output = REGISTER(arguments[0]);
        tcg_regset_reset_reg(site->live, arguments[0]);
    }
    write_path(site, false);
    site->resume = here();
    site->next = cold_sites;
    cold_sites = site;
}

bool fast_write_cold_paths(TCGContext *s)
{
    for (Site *site = cold_sites; site; site = site->next) {
        uint8_t *start = here();
        if (!has_room(s)) {
            return false;
        }
        if (site->doubtful.last_jump) {
            place_label(&site->doubtful);
            write_path(site, true);
            jump_back(site->resume);
        }
        if (site->failed.last_jump) {
            place_label(&site->failed);
            write_fallback(site);
            jump_back(site->resume);
        }
        /* QEMU finds a faulting instruction by its host address, and knows only those of the hot paths. */
        if (here() != start && (touches_memory(&site->op) || site->op.action == &SET_ROUNDING)) {
            write_mark(site->resume);
        }
    }
    return true;
}

uintptr_t fast_hot_address(uintptr_t address, const void *block_end)
{
    return find_mark((const uint8_t *)address, block_end);
}
