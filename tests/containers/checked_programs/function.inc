.macro function name
.globl \name
.type \name, @function
\name:
.endm

.pushsection .note.GNU-stack, "", @progbits
.popsection
