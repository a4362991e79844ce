/* The assembly of strict.c. A semicolon separates instructions. */
#define FUNCTION(name, ...) .globl name; .type name, %function; name: __VA_ARGS__; .size name, . - name

	.text
#ifdef __aarch64__
	.arch armv8.5-a
FUNCTION(returns_one, mov w0, 1; ret)
FUNCTION(returns_two, mov w0, 2; ret)
FUNCTION(wrong_stack, paciasp; sub sp, sp, 32; autiasp; add sp, sp, 32; ret)
FUNCTION(right_stack, paciasp; sub sp, sp, 32; add sp, sp, 32; autiasp; ret)
FUNCTION(wrong_key, pacibsp; retaa)
FUNCTION(signed_return, pacibsp; retab)
FUNCTION(never_signed, autiasp; ret)
/* These two have a page to themselves, which strict.c guards. */
	.balign 4096
FUNCTION(without_pad, mov w0, 1; ret)
FUNCTION(with_pad, bti c; ret)
	.balign 4096
#else
	.option arch, +v
	.option norvc
	.balign 4
#define WORDS vsetivli zero, 4, e32, m1, ta, ma
FUNCTION(returns_one, li a0, 1; ret)
FUNCTION(returns_two, li a0, 2; ret)
FUNCTION(read_cycles, rdcycle a0; ret)
FUNCTION(read_time, rdtime a0; ret)
FUNCTION(load_words, WORDS; vle32.v v1, (a0); ret)
FUNCTION(load_bytes, WORDS; vle8.v v1, (a0); ret)
FUNCTION(load_masked_off, WORDS; vmclr.m v0; vle32.v v1, (a0), v0.t; ret)
FUNCTION(load_whole, WORDS; vl1re32.v v1, (a0); ret)
FUNCTION(load_strided, WORDS; vlse32.v v1, (a0), a1; ret)
FUNCTION(load_indexed, WORDS; vid.v v2; vmul.vx v2, v2, a1; vluxei32.v v1, (a0), v2; ret)
#endif
	.section .note.GNU-stack, "", %progbits
