// generated.c copies this kernel. It doubles four integers.
.section .rodata
.globl template, template_size
template:
    ldr q0, [x1]
    add v0.4s, v0.4s, v0.4s
    str q0, [x0], 16
    ret
1:
.balign 4
template_size:
    .4byte 1b - template

.section .note.GNU-stack, "", @progbits
