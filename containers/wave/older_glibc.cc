// The static libstdc++ reads its tunables with C23's strtoul, which alone would ask for glibc 2.38.
// The linker sends that call here.

extern "C" unsigned long classic_strtoul(const char *, char **, int) __asm__("strtoul");

extern "C" unsigned long __wrap___isoc23_strtoul(const char *text, char **end, int base) {
  return classic_strtoul(text, end, base);
}
