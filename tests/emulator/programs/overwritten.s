# Instructions that ran and are gone by the end: overwritten in memory, or pushed out of the emulator's cache.
    .globl _start
_start:
    call changing
    movb $0xfa, changing+2(%rip)    # vpaddd becomes vpsubd
    call changing
    call changing
    .rept 2200000
    vpxor %xmm1, %xmm2, %xmm3
    .endr
    mov $231, %eax
    xor %edi, %edi
    syscall

    .section .changing, "awx"
changing:
    vpaddd %xmm1, %xmm2, %xmm3
    ret
