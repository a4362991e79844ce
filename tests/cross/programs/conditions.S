// In each encoding of 32-bit Arm, it passes ten times through instructions whose condition holds once, or never.
.syntax unified
.arch armv7ve
.fpu neon-vfpv4

.macro pass name
.type \name, %function
\name:
    mov r0, 10
1:  cmp r0, 3
    itte eq
    vfmaeq.f32 s0, s0, s0
    udiveq r1, r0, r0
    addne r1, r1, 1
    cmp r0, 11
    it eq
    vfmseq.f32 s0, s0, s0
    subs r0, r0, 1
    bne 1b
    bx lr
.endm

.arm
pass in_arm
.thumb
pass in_thumb

.globl main
.type main, %function
main:
    push {r4, lr}
    cmp r0, 0
    it eq
    vaddeq.i32 q0, q0, q0
    blx in_arm
    bl in_thumb
    pop {r4, pc}

.section .note.GNU-stack, ""
