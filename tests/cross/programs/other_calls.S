// Functions for POWER, IBM Z, 32-bit Arm and LoongArch that break a rule of the checks, and twins that do not.
#if defined(__powerpc64__)
.abiversion 2
#define RETURN blr
#define RETURN_IF_ZERO cmpdi 3,0; beqlr
#define SAVE std 20,-8(1)
#define CLOBBER addi 20,20,1
#define RESTORE_AND_RETURN ld 20,-8(1); blr
#define CLOBBER_FLOAT vnor 24,24,24
#define ROUND mtfsb1 31
#define LOAD lxvd2x 32,0,3
#define STORE stxvw4x 32,0,3
#elif defined(__s390x__)
.machine z13
#define RETURN br %r14
#define RETURN_IF_ZERO ltgr %r2,%r2; ber %r14
#define SAVE stg %r9,72(%r15)
#define CLOBBER aghi %r9,1
#define RESTORE_AND_RETURN lg %r9,72(%r15); br %r14
#define CLOBBER_FLOAT vno %v9,%v9,%v9
#define ROUND srnm 1
#define LOAD vl %v0,0(%r2)
#define STORE vst %v0,0(%r2)
#elif defined(__arm__)
.syntax unified
.fpu neon
.thumb
#define RETURN bx lr
#define RETURN_IF_ZERO cmp r0, 0; it eq; bxeq lr
#define SAVE push {r6, lr}
#define CLOBBER adds r6, 1
#define RESTORE_AND_RETURN pop {r6, pc}
#define CLOBBER_FLOAT vmvn d9, d9
#define ROUND mov r1, 0x400000; vmsr fpscr, r1
#define LOAD vld1.8 {q0}, [r0]
#define STORE vst1.8 {q0}, [r0]
#else
#define RETURN ret
#define RETURN_IF_ZERO bnez $a0, 1f; ret; 1:
#define SAVE addi.d $sp, $sp, -16; st.d $s3, $sp, 0
#define CLOBBER addi.d $s3, $s3, 1
#define RESTORE_AND_RETURN ld.d $s3, $sp, 0; addi.d $sp, $sp, 16; ret
#define CLOBBER_FLOAT vnor.v $vr25, $vr25, $vr25
#define ROUND li.w $t0, 0x100; movgr2fcsr $fcsr0, $t0
#define LOAD vld $vr0, $a0, 0
#define STORE vst $vr0, $a0, 0
#endif

.macro function name
.balign 4
.globl \name
.type \name, %function
\name:
#ifdef __powerpc64__
    // A caller in the same file skips these.
    addis 2,12,.TOC.-\name@ha
    addi 2,2,.TOC.-\name@l
    .localentry \name,.-\name
#endif
.endm

function bad_register
    RETURN_IF_ZERO
    CLOBBER
    RETURN
function good_register
    RETURN_IF_ZERO
    SAVE
    CLOBBER
    RESTORE_AND_RETURN
function bad_float_register
    CLOBBER_FLOAT
    RETURN
function bad_rounding
    ROUND
    RETURN
function load
    LOAD
    RETURN
function store
    STORE
    RETURN

.section .note.GNU-stack, ""
