// Writes two kernels at run time, at addresses and with serial numbers that differ in each run. It checks only one.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern const char add_template[], subtract_template[], end_of_templates[];
typedef void Kernel(int* out, const int* a, const int* b);

static Kernel* generate(const char* name, const char* start, const char* end) {
  char path[64];
  void* code = mmap(NULL, end - start, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, start, end - start);
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "a");
  if (!map) return NULL;
  fprintf(map, "%p %tx %s.%lu\n", code, end - start, name, (unsigned long)code >> 12 & 0xffff);
  fclose(map);
  return (Kernel*)code;
}

int main(void) {
  const int a[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  int sum[8] = {0};
  int difference[8] = {0};
  generate("add", add_template, subtract_template)(sum, a, a);
  generate("subtract", subtract_template, end_of_templates)(difference, sum, a);
  return sum[7] != 16;
}
