/* long run_on_state(State *state, const uint32_t *code, int has_sve, int has_sme). See random_instructions.c. */
#define CONTROL 0
#define FLAGS 8
#define LENGTH 16
#define ADDRESS 24
#define STRIDE 32
#define OTHER 40
#define INTEGERS 64
#define FLOATS 96
#define PREDICATES 128
#define VECTORS 256

    .text
    .globl run_on_state
    .type run_on_state, %function
#ifdef __aarch64__
    .arch armv9-a+sme

/* Loads or stores eight vectors, and the predicates and the array if there are any. Leaves the end in x6. */
.macro move_vectors op
    add x6, x0, #VECTORS
    cbnz w4, 1f
    .irp i, 0, 1, 2, 3, 4, 5, 6, 7
    \op q\i, [x6], #16
    .endr
    b 3f
1:  .irp i, 0, 1, 2, 3, 4, 5, 6, 7
    \op z\i, [x6, #\i, mul vl]
    .endr
    addvl x6, x6, #8
    add x7, x0, #PREDICATES
    \op p0, [x7]
    add x7, x7, #64
    \op p1, [x7]
    cbz w3, 3f
    mov w12, #0
    rdvl x7, #1
2:  \op za[w12, 0], [x6]
    add x6, x6, x7
    add w12, w12, #1
    cmp w12, w7
    b.ne 2b
3:
.endm

/* Streaming mode clears d8 to d15, which belong to the caller. */
.macro move_saved op
    \op d8, d9, [sp]
    \op d10, d11, [sp, #16]
    \op d12, d13, [sp, #32]
    \op d14, d15, [sp, #48]
.endm

run_on_state:
    .cfi_startproc
    mov x9, x30
    .cfi_register x30, x9
    sub sp, sp, #64
    .cfi_adjust_cfa_offset 64
    move_saved stp
    mov w4, w2
    cbz w3, 4f
    smstart
4:  move_vectors ldr
    ldp x10, x11, [x0, #INTEGERS]
    ldp x12, x13, [x0, #INTEGERS + 16]
    ldr x2, [x0, #ADDRESS]
    ldp x6, x7, [x0, #CONTROL]
    msr fpcr, x6
    msr fpsr, x7
    msr nzcv, xzr
    blr x1
    mrs x6, nzcv
    mrs x7, fpsr
    msr fpcr, xzr
    str x6, [x0, #OTHER]
    str x7, [x0, #FLAGS]
    str x2, [x0, #ADDRESS]
    stp x10, x11, [x0, #INTEGERS]
    stp x12, x13, [x0, #INTEGERS + 16]
    move_vectors str
    cbz w3, 5f
    smstop
5:  move_saved ldp
    add sp, sp, #64
    .cfi_adjust_cfa_offset -64
    sub x0, x6, x0
    sub x0, x0, #VECTORS
    ret x9
    .cfi_endproc
#elif defined __arm__
    .syntax unified
    .fpu neon-vfpv4
    .arm

.macro move_vectors op
    add r2, r0, #VECTORS
    \op r2!, {d0-d15}
    \op r2, {d16-d31}
.endm

run_on_state:
    .fnstart
    push {r4, lr}
    .save {r4, lr}
    vpush {d8-d15}
    .vsave {d8-d15}
    move_vectors vldmia
    ldr r3, [r0, #CONTROL]
    ldr r2, [r0, #FLAGS]
    orr r2, r2, r3
    vmsr fpscr, r2
    mov r4, #0
    msr APSR_nzcvq, r4
    blx r1
    vmrs r2, fpscr
    vmsr fpscr, r4
    str r2, [r0, #FLAGS]
    move_vectors vstmia
    vpop {d8-d15}
    mov r0, #32 * 8
    pop {r4, pc}
    .fnend
#else
    .option arch, +v

/* Leaves the end in t2. */
.macro move_vectors op
    csrr t1, vlenb
    slli t1, t1, 3
    addi t2, t4, VECTORS
    .irp i, 0, 8, 16, 24
    \op v\i, (t2)
    add t2, t2, t1
    .endr
.endm

.macro move_scalars integer, float
    .irp i, 0, 1, 2, 3
    \integer a\i, INTEGERS + 8 * \i(t4)
    \float fa\i, FLOATS + 8 * \i(t4)
    .endr
.endm

run_on_state:
    .cfi_startproc
    mv t3, ra
    .cfi_register ra, t3
    mv t4, a0
    mv t6, a1
    move_vectors vl8re8.v
    /* The mask is the first predicate. */
    addi t0, t4, PREDICATES
    vsetivli zero, 1, e64, m1, tu, mu
    vle64.v v0, (t0)
    move_scalars ld, fld
    ld a4, ADDRESS(t4)
    ld a5, STRIDE(t4)
    ld a6, LENGTH(t4)
    lbu t0, CONTROL(t4)
    fsrm t0
    lbu t0, CONTROL + 1(t4)
    csrw vxrm, t0
    csrw vxsat, zero
    lbu t0, FLAGS(t4)
    fsflags t0
    /* The first two instructions would clear vstart, so they are skipped if it is to be set. */
    lbu t0, FLAGS + 1(t4)
    beqz t0, 1f
    vsetvli zero, a6, e32, m2, ta, ma
    csrw vstart, t0
    addi t6, t6, 8
1:  jalr t6
    frflags t0
    csrr t1, vcsr
    sb t0, FLAGS(t4)
    sb t1, FLAGS + 1(t4)
    fsrm zero
    sd a6, LENGTH(t4)
    csrr t0, vstart
    sd t0, OTHER(t4)
    csrr t0, vl
    sd t0, OTHER + 8(t4)
    csrr t0, vtype
    sd t0, OTHER + 16(t4)
    csrw vstart, zero
    move_scalars sd, fsd
    move_vectors vs8r.v
    sub a0, t2, t4
    addi a0, a0, -VECTORS
    jr t3
    .cfi_endproc
#endif

    .section .note.GNU-stack, "", %progbits
