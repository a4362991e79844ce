// Writes two kernels at run time, at addresses and with serial numbers that differ in each run. It checks only one.
// `generated NAME` gives both that name: `twins` has no number, and `nameless` is no name. A further word checks both.
// The names of `unflushed` are written only at exit.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern const char add_template[], subtract_template[], end_of_templates[];
typedef void Kernel(int* out, const int* a, const int* b);
static const char* mode = "";

static Kernel* generate(const char* name, const char* start, const char* end) {
  char path[64];
  const size_t size = end - start;
  char* code = mmap(NULL, size + sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, start, size);
  // Real kernels hold the addresses of their tables.
  const uintptr_t address = (uintptr_t)code;
  memcpy(code + size, &address, sizeof address);
  if (!strcmp(mode, "nameless")) return (Kernel*)code;
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "a");
  if (!map) return NULL;
  fprintf(map, "%p %zx %s", code, size + sizeof code, *mode ? mode : name);
  if (strcmp(mode, "twins")) fprintf(map, ".%lu", (unsigned long)code >> 12 & 0xffff);
  fputc('\n', map);
  if (strcmp(mode, "unflushed")) fclose(map);
  return (Kernel*)code;
}

int main(int argc, char** argv) {
  const int a[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  int sum[8] = {0};
  int difference[8] = {0};
  if (argc > 1) mode = argv[1];
  generate("add", add_template, subtract_template)(sum, a, a);
  generate("subtract", subtract_template, end_of_templates)(difference, sum, a);
  return sum[7] != 16 || (argc > 2 && difference[7] != 8);
}
