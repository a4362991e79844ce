# Like much hand-written assembly, these have no type, size or unwind entry, and their labels are not hidden.
    .text
    .globl add_avx512, sub_avx512
    .hidden add_avx512, sub_avx512

add_avx512:
    mov $4, %ecx
add_loop:
    vmovdqu32 (%rdi), %zmm0
    vpaddd (%rsi), %zmm0, %zmm0
    vmovdqu32 %zmm0, (%rdi)
    add $64, %rdi
    add $64, %rsi
    loop add_loop
    ret

sub_avx512:
    mov $4, %ecx
sub_loop:
    vmovdqu32 (%rdi), %zmm0
    vpsubd (%rsi), %zmm0, %zmm0
    vmovdqu32 %zmm0, (%rdi)
    add $64, %rdi
    add $64, %rsi
    loop sub_loop
    ret

    .section .note.GNU-stack, "", @progbits
