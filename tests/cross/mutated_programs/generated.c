// Writes one kernel twice at run time, under two names. It checks only the first, and `checksum`.
// `generated twins` gives both one name, and makes them differ in a byte after their code.
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

extern const char template[];
extern const unsigned template_size;
unsigned checksum(const unsigned char *bytes);
typedef void Kernel(int *out, const int *in);

static Kernel *generate(const char *name, char last)
{
    char path[64];
    size_t size = template_size + sizeof(char *) + 1;
    char *code = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, template, template_size);
    // Real kernels hold the addresses of their tables.
    const uintptr_t address = (uintptr_t)code;
    memcpy(code + template_size, &address, sizeof address);
    code[size - 1] = last;
    __builtin___clear_cache(code, code + size);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "a");
    if (!map)
        return NULL;
    fprintf(map, "%p %zx %s\n", code, size, name);
    fclose(map);
    return (Kernel *)code;
}

int main(int count, char **words)
{
    static const int numbers[4] = {1, 2, 3, 4};
    static int twice[4], ignored[4];
    generate(count > 1 ? words[1] : "checked", 0)(twice, numbers);
    generate(count > 1 ? words[1] : "unchecked", count > 1)(ignored, numbers);
    return twice[3] != 8 || checksum((const unsigned char *)numbers) != 10;
}
