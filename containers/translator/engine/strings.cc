// The few functions of the C library that the engine, Bochs's handlers and the compiler call.
// Their C names are given as labels, because the library's header declares some of them twice for C++.
#include "engine/system.h"

// Without this, the compiler would turn these loops into calls of themselves.
#pragma GCC optimize("no-tree-loop-distribute-patterns")

namespace own {

void *memmove(void *to, const void *from, u64 size) asm("memmove");
void *memcpy(void *to, const void *from, u64 size) asm("memcpy");
void *memset(void *to, int value, u64 size) asm("memset");
int memcmp(const u8 *one, const u8 *other, u64 size) asm("memcmp");
const u8 *memchr(const u8 *bytes, int wanted, u64 size) asm("memchr");
u64 strlen(const char *text) asm("strlen");
int strcmp(const u8 *one, const u8 *other) asm("strcmp");
const char *strstr(const char *text, const char *part) asm("strstr");
void failed_assertion(const char *condition, const char *file, unsigned line) asm("__assert_fail");

using Wide = long long __attribute__((vector_size(32), aligned(1)));
using Word = u64 __attribute__((aligned(1)));

void *memcpy(void *destination, const void *source, u64 size)
{
    auto *to = (u8 *)destination;
    auto *from = (const u8 *)source;
    for (; size >= sizeof(Wide); size -= sizeof(Wide), to += sizeof(Wide), from += sizeof(Wide))
        *(Wide *)to = *(const Wide *)from;
    for (; size >= sizeof(Word); size -= sizeof(Word), to += sizeof(Word), from += sizeof(Word))
        *(Word *)to = *(const Word *)from;
    while (size--)
        *to++ = *from++;
    return destination;
}

void *memmove(void *destination, const void *source, u64 size)
{
    auto *to = (u8 *)destination;
    auto *from = (const u8 *)source;
    if (u64(to - from) >= size)
        return memcpy(to, from, size);
    for (; size >= sizeof(Wide); size -= sizeof(Wide))
        *(Wide *)(to + size - sizeof(Wide)) = *(const Wide *)(from + size - sizeof(Wide));
    while (size--)
        to[size] = from[size];
    return destination;
}

void *memset(void *destination, int value, u64 size)
{
    auto *to = (u8 *)destination;
    for (; size >= sizeof(Wide); size -= sizeof(Wide), to += sizeof(Wide))
        *(Wide *)to = _mm256_set1_epi8(value);
    while (size--)
        *to++ = value;
    return destination;
}

int memcmp(const u8 *one, const u8 *other, u64 size)
{
    for (u64 i = 0; i < size; i++)
        if (one[i] != other[i])
            return one[i] - other[i];
    return 0;
}

const u8 *memchr(const u8 *bytes, int wanted, u64 size)
{
    for (; size--; bytes++)
        if (*bytes == u8(wanted))
            return bytes;
    return nullptr;
}

u64 strlen(const char *text)
{
    u64 size = 0;
    while (text[size])
        size++;
    return size;
}

int strcmp(const u8 *one, const u8 *other) { return memcmp(one, other, strlen((const char *)one) + 1); }

const char *strstr(const char *text, const char *part)
{
    for (u64 size = strlen(part); memcmp((const u8 *)text, (const u8 *)part, size); text++)
        if (!*text)
            return nullptr;
    return text;
}

void failed_assertion(const char *condition, const char *file, unsigned line)
{
    die(Text() << "an assertion failed at " << file << ":" << line << ": " << condition);
}

}  // namespace own
