// Each `bad_` function breaks one rule. The others look as if they did. Every guest has such a file, with the same names.
#include "function.inc"

function bad_register
    mv s11, a0
    ret
function good_register
    addi sp, sp, -16
    sd s11, (sp)
    mv s11, a0
    ld s11, (sp)
    addi sp, sp, 16
    ret
function bad_float_register
    fmv.d.x fs1, a0
    ret
// A call need not keep the vector registers, their length or their rounding.
function good_float_register
    vsetivli zero, 2, e64, m1, ta, ma
    vmv.v.x v9, a0
    csrwi vxrm, 2
    ret
function bad_order_of_restores
    addi sp, sp, -16
    sd s1, (sp)
    sd s2, 8(sp)
    ld s2, (sp)
    ld s1, 8(sp)
    addi sp, sp, 16
    ret
function bad_on_a_late_path
    li a1, 50000
    bne a0, a1, 1f
    not s3, s3
1:  ret
function bad_stack_pointer
    addi sp, sp, -16
    ret
function bad_before_a_tail_call
    mv s4, a0
    tail strlen
function bad_rounding
    fsrmi 3
    ret
function harmless
    addi a0, a0, 1
    ret

// It calls helpers that work in its own registers, and one that links through T0, as millicode does.
function good_private_calls
    addi sp, sp, -16
    sd s1, (sp)
    sd ra, 8(sp)
    lla a1, private_helper
    jalr a1
    call private_helper
    jal t0, helper_with_another_link
    ld s1, (sp)
    ld ra, 8(sp)
    addi sp, sp, 16
    ret
helper_with_another_link:
    call private_helper
    jr t0
private_helper:
    addi s1, s1, 1
    ret

function bad_caller_of_a_helper
    mv t2, ra
    call private_helper
    mv ra, t2
    ret

// It lets a test go on after the damage that its first argument does.
function call_and_mend
    .irp register, s0, s1, s2, s3, s4, s11, ra
    addi sp, sp, -16
    sd \register, (sp)
    .endr
    fsd fs1, 8(sp)
    li s1, 1
    li s2, 2
    mv s0, sp
    jalr a0
    mv sp, s0
    fsrmi 0
    fld fs1, 8(sp)
    .irp register, ra, s11, s4, s3, s2, s1, s0
    ld \register, (sp)
    addi sp, sp, 16
    .endr
    ret

// Each of these takes an address and a number, and touches the bytes that accesses.cc expects.
function load
    vsetivli zero, 16, e8, m1, ta, ma
    vle8.v v8, (a0)
    ret
function load_before
    addi a0, a0, -1
    vl1re8.v v8, (a0)
    ret
function load_many
    vsetivli zero, 16, e8, m1, ta, ma
    vlseg4e8.v v8, (a0)
    ret
function store
    vsetivli zero, 4, e32, m1, ta, ma
    vse32.v v8, (a0)
    ret
function store_many
    vsetivli zero, 8, e64, m8, ta, ma
    vse64.v v8, (a0)
    ret
function masked_load
    vsetvli a2, zero, e8, m1, ta, ma
    vid.v v8
    vmsltu.vx v0, v8, a1
    vle8.v v8, (a0), v0.t
    ret
function masked_store
    vsetvli zero, a1, e8, m8, ta, ma
    vse8.v v8, (a0)
    ret
function gather
    vsetivli zero, 2, e32, m1, ta, ma
    vid.v v9
    vmul.vx v9, v9, a1
    vluxei32.v v8, (a0), v9
    ret
function scatter
    vsetivli zero, 2, e32, m1, ta, ma
    vsse32.v v8, (a0), a1
    ret
function scatter_nearby
    vsetivli zero, 2, e32, m1, ta, ma
    vsse32.v v8, (a0), a1
    ret
function load_until_a_fault
    vsetvli a1, zero, e8, m8, ta, ma
    vle8ff.v v8, (a0)
    ret
function scan_aligned
    add a1, a0, a1
    andi a0, a0, -32
    li a2, 32
    vsetvli zero, a2, e8, m2, ta, ma
1:  vle8.v v8, (a0)
    addi a0, a0, 32
    bltu a0, a1, 1b
    ret

.section .rodata
function clobbering_code
    not s1, s1
    ret
function careful_code
    not s1, s1
    not s1, s1
    ret
function end_of_code
