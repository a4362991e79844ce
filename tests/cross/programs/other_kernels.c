/* Kernels for POWER, IBM Z, 32-bit Arm and LoongArch. The argument picks one. */
#include <string.h>

#if defined(__powerpc64__)
#define ADD_ONE "lxvw4x 32,0,%0; vspltisw 1,1; vadduwm 0,0,1; stxvw4x 32,0,%0"
#define NEWEST ".machine push; .machine power10; plxv 32,0(%0); xvf32ger 0,32,32; .machine pop"
#define POINTER "b"
#elif defined(__s390x__)
#define ADD_ONE ".machine z15; vl %%v0,0(%0); vrepif %%v1,1; vaf %%v0,%%v0,%%v1; vst %%v0,0(%0)"
#define NEWEST ".machine z15; vlbrf %%v0,0(%0)"
#define POINTER "a"
#elif defined(__arm__)
#define ADD_ONE ".fpu neon-vfpv4; vld1.32 {q0}, [%0]; vmov.i32 q1, #1; vadd.i32 q0, q0, q1; vst1.32 {q0}, [%0]"
#define NEWEST ".fpu neon-vfpv4; vfma.f32 q0, q0, q0"
#define POINTER "r"
#else
#define ADD_ONE "vld $vr0, %0, 0; vaddi.wu $vr0, $vr0, 1; vst $vr0, %0, 0"
#define NEWEST "xvld $xr0, %0, 0"
#define POINTER "r"
#endif

#define KERNEL(name, code) \
  __attribute__((noinline)) void name(int *values) { __asm__ volatile(code::POINTER(values) : "memory"); }

KERNEL(add_one, ADD_ONE)
KERNEL(add_unchecked, ADD_ONE)
/* Only the architecture's newest chip has this. */
KERNEL(newest, NEWEST)
#ifdef __arm__
/* The rest of the file is Thumb code. */
__attribute__((target("arm")))
#endif
KERNEL(never_called, ADD_ONE ";" ADD_ONE)

/* On POWER and LoongArch, a compiler does this with vector loads and stores. It is no kernel. */
typedef struct {
  long fields[8];
} Settings;
void copy_settings(Settings *to, const Settings *from) { *to = *from; }

/* Its constants lie among the code on 32-bit Arm, where they read as NEON instructions. */
__attribute__((noinline)) double scaled(double value) { return value * -0x1.fffffffffff12p+753 + 0.1; }

int main(int count, char **arguments) {
  static _Alignas(32) int values[8];
  static int *volatile nowhere;
#define CASE(text) if (count > 1 && !strcmp(arguments[1], text))
  CASE("add") {
    add_one(values);
    return !(values[3] == 1 && values[4] == 0);
  }
  CASE("unchecked") add_unchecked(values);
  CASE("newest") newest(values);
  CASE("null") add_one(nowhere);
  return scaled(count) == 0;
}
