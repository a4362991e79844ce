// Each `bad_` function breaks one rule. The others look as if they did.
#include "function.inc"

function harmless
    ret
function bad_register
    mov %rdi, %r15
    ret
function good_register
    push %r15
    mov %rdi, %r15
    pop %r15
    ret
function bad_order_of_restores
    push %rbx
    push %r12
    pop %rbx
    pop %r12
    ret
function bad_on_a_late_path
    cmp $50000, %rdi
    jne 1f
    not %r13
1:  ret
function bad_stack_pointer
    ret $16
function bad_before_a_tail_call
    mov %rdi, %r14
    jmp strlen@PLT
function bad_comparison
    xor %eax, %eax
    std
    ret
function bad_direction
    std
    ret
function good_direction
    pushf
    std
    popf
    ret
function bad_mmx
    pxor %mm0, %mm0
    ret
function good_mmx
    pxor %mm0, %mm0
    emms
    ret
function bad_x87_control
    movw $0x0f7f, -2(%rsp)
    fldcw -2(%rsp)
    ret
function bad_upper_halves
    vpcmpeqb %ymm1, %ymm1, %ymm1
    ret
function good_upper_halves
    vpcmpeqb %ymm1, %ymm1, %ymm1
    vzeroupper
    vpternlogd $0xff, %zmm17, %zmm17, %zmm17
    ret

// As dav1d does, it calls helpers that work in its own registers, and one of them answers in the flags.
function good_private_calls
    push %rbx
    lea private_helper(%rip), %rax
    call *%rax
    call private_helper
    setc %al
    movzbl %al, %eax
    pop %rbx
    vzeroupper
    ret
private_helper:
    inc %rbx
    vpcmpeqb %ymm1, %ymm1, %ymm1
    stc
    ret

// As OpenSSL does, it has unwind entries too.
function good_private_calls_with_unwind_entries
    .cfi_startproc
    push %r12
    .cfi_adjust_cfa_offset 8
    call unwound_helper
    pop %r12
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc
.type unwound_helper, @function
unwound_helper:
    .cfi_startproc
    inc %r12
    ret
    .cfi_endproc

function bad_caller_of_a_helper
    call unwound_helper
    ret

function good_call_for_its_own_address
    call 1f
1:  pop %rax
    ret

// It leaves for the stack at `*to`, and stores its own in `*from`.
function good_switch
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov (%rsi), %rsp
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret

// It lets a test go on after the damage that its first argument does.
function call_and_mend
    .irp register, rbx, rbp, r12, r13, r14, r15, rax
    push %\register
    .endr
    mov %rsp, mended_stack(%rip)
    mov $1, %ebx
    mov $2, %r12d
    call *%rdi
    mov mended_stack(%rip), %rsp
    cld
    fninit
    vzeroupper
    movl $0x1f80, (%rsp)
    ldmxcsr (%rsp)
    .irp register, rax, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret

.lcomm mended_stack, 8

.section .rodata
.globl clobbering_code, careful_code, end_of_code
clobbering_code:
    not %rbx
    ret
careful_code:
    push %rbx
    not %rbx
    pop %rbx
    ret
end_of_code:
