// generated.c copies this kernel. It doubles four integers.
.option arch, +v
.section .rodata
.globl template, template_size
template:
    vsetivli zero, 4, e32, m1, ta, ma
    vle32.v v8, (a1)
    vadd.vv v8, v8, v8
    vse32.v v8, (a0)
    ret
1:
.balign 4
template_size:
    .4byte 1b - template

.section .note.GNU-stack, "", @progbits
