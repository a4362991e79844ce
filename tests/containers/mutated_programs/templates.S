// The two kernels that generated.c copies. They have one size, and their stores lie at one offset.
.macro template name, operation
.globl \name
\name:
    vmovdqu (%rsi), %ymm0
    \operation (%rdx), %ymm0, %ymm0
    vmovdqu %ymm0, (%rdi)
    vzeroupper
    ret
.endm

.section .rodata
template add_template, vpaddd
template subtract_template, vpsubd
.globl end_of_templates
end_of_templates:

.section .note.GNU-stack, "", @progbits
