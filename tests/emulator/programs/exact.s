# With no C library, so that every instruction that retires is written here.
    .globl _start
_start:
    mov $100000, %ecx
1:  vpaddd %xmm1, %xmm2, %xmm3
    vpaddd %ymm1, %ymm2, %ymm3
    vpaddd %zmm1, %zmm2, %zmm3
    vpaddd %ymm17, %ymm2, %ymm3
    dec %ecx
    jnz 1b
    mov $231, %eax
    xor %edi, %edi
    syscall
