# A 32-bit program that runs one AVX2 instruction and exits.
.globl _start
_start:
    vpaddd %ymm0, %ymm0, %ymm0
    mov $1, %eax
    xor %ebx, %ebx
    int $0x80
