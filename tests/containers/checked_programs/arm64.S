// Each `bad_` function breaks one rule. The others look as if they did. Every guest has such a file, with the same names.
.arch armv9-a+sme2
#include "function.inc"

// A change of the streaming mode clears the vector registers. A chip without SME skips it.
.macro in_sme instruction:vararg
#ifdef SME
    .irp n, 8, 9, 10, 11, 12, 13, 14, 15
    str d\n, [sp, -16]!
    .endr
    \instruction
    .irp n, 15, 14, 13, 12, 11, 10, 9, 8
    ldr d\n, [sp], 16
    .endr
#endif
.endm

function bad_register
    mov x27, x0
    ret
function good_register
    stp x27, x29, [sp, -16]!
    mov x27, x0
    mov x18, x0
    ldp x27, x29, [sp], 16
    ret
function bad_float_register
    movi v9.16b, 7
    ret
// Only the low half of V8 to V15 is callee-saved.
function good_float_register
    mov v9.d[1], x0
    ret
function bad_order_of_restores
    stp x19, x20, [sp, -16]!
    ldp x20, x19, [sp], 16
    ret
function bad_on_a_late_path
    mov x1, 50000
    cmp x0, x1
    b.ne 1f
    mvn x21, x21
1:  ret
function bad_stack_pointer
    sub sp, sp, 16
    ret
function bad_before_a_tail_call
    mov x22, x0
    b strlen
function bad_rounding
    mov x0, 1 << 22
    msr fpcr, x0
    ret
function bad_flushing
    mov x0, 1 << 24
    msr fpcr, x0
    ret
function bad_streaming
    in_sme smstart sm
    ret
function good_streaming
    in_sme smstart
    in_sme smstop
    ret
function harmless
    add x0, x0, 1
    ret

// As dav1d does, it calls helpers that work in its own registers, and that return through another one.
function good_private_calls
    stp x19, x30, [sp, -16]!
    adr x1, private_helper
    blr x1
    bl private_helper
    bl helper_with_another_link
    ldp x19, x30, [sp], 16
    ret
helper_with_another_link:
    mov x15, x30
    bl private_helper
    br x15
private_helper:
    add x19, x19, 1
    ret

function bad_caller_of_a_helper
    mov x15, x30
    bl private_helper
    ret x15

// It lets a test go on after the damage that its first argument does.
function call_and_mend
    .irp n, 19, 20, 21, 22, 27, 29, 30
    str x\n, [sp, -16]!
    .endr
    str d9, [sp, -16]!
    mov x19, 1
    mov x20, 2
    mov x29, sp
    blr x0
    mov sp, x29
    in_sme smstop
    msr fpcr, xzr
    ldr d9, [sp], 16
    .irp n, 30, 29, 27, 22, 21, 20, 19
    ldr x\n, [sp], 16
    .endr
    ret

// Each of these takes an address and a number, and touches the bytes that accesses.cc expects.
function load
    ldr q0, [x0]
    ret
function load_before
    ldur q0, [x0, -1]
    ret
function load_many
    ld4 {v0.16b-v3.16b}, [x0], 64
    ret
function store
    mov w1, -1
    add x0, x0, 16
    str q0, [x0, w1, sxtw 4]
    ret
function store_many
    stp q0, q1, [x0]
    stp q0, q1, [x0, 32]
    ret
function masked_load
    in_sme smstart sm
    whilelo p1.b, xzr, x1
    ld1b z0.b, p1/z, [x0]
    in_sme smstop sm
    ret
function masked_store
    in_sme smstart sm
#ifdef SME
    whilelo pn9.b, xzr, x1, vlx4
    st1b {z0.b-z3.b}, pn9, [x0]
#else
    whilelo p1.b, xzr, x1
    st1b z0.b, p1, [x0]
#endif
    in_sme smstop sm
    ret
function masked_tile_store
    in_sme smstart
    whilelo p1.b, xzr, x1
    mov w12, 0
    st1b {za0h.b[w12, 0]}, p1, [x0]
    in_sme smstop
    ret
function gather
    ptrue p0.s, vl2
    index z1.s, 0, w1
    ld1w z0.s, p0/z, [x0, z1.s, uxtw]
    ret
function scatter
    ptrue p0.d, vl2
    index z1.d, x0, x1
    st1w z0.d, p0, [z1.d]
    ret
function scatter_nearby
    ptrue p0.d, vl2
    index z1.d, x0, x1
    st1w z0.d, p0, [z1.d]
    ret
function load_until_a_fault
    ptrue p0.b
    setffr
    ldff1b z0.b, p0/z, [x0]
    ret
function scan_aligned
    add x1, x0, x1
    and x0, x0, -32
1:  ld1 {v0.16b, v1.16b}, [x0], 32
    cmp x0, x1
    b.lo 1b
    ret

.section .rodata
function clobbering_code
    mvn x19, x19
    ret
function careful_code
    mvn x19, x19
    mvn x19, x19
    ret
function end_of_code
