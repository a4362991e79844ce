// Do to the kernel's file, once, what it would do to itself at every boot, and cut the work that no command needs.
// Usage: trim-kernel VMLINUX FUNCTION... <KALLSYMS
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <iostream>
#include <map>
#include <span>
#include <string>

using namespace std::string_view_literals;

static const char CALL = '\xe8', JUMP = '\xe9';
static const auto LONG_NOP = "\x0f\x1f\x44\x00\x00"sv, RETURN = "\xc3\xcc\xcc\xcc\xcc"sv,
                  RETURN_ZERO = "\x31\xc0\xc3"sv;

static char *file;
static std::map<std::string, uint64_t> symbols;

static char *at(uint64_t address)
{
    auto *header = (const Elf64_Ehdr *)file;
    for (const Elf64_Phdr &segment : std::span((const Elf64_Phdr *)(file + header->e_phoff), header->e_phnum))
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return file + segment.p_offset + (address - segment.p_vaddr);
    throw std::out_of_range("an address outside the kernel");
}

template <class Value> static Value read_at(uint64_t address)
{
    Value value;
    memcpy(&value, at(address), sizeof value);
    return value;
}

static void replace_branch(uint64_t site, char opcode, uint64_t target, std::string_view code)
{
    if (*at(site) == opcode && site + 5 + read_at<int32_t>(site + 1) == target)
        code.copy(at(site), code.size());
}

static void remove_tracing_calls()
{
    uint64_t tracer = symbols.at("__fentry__"), end = symbols.at("__stop_mcount_loc");
    for (uint64_t entry = symbols.at("__start_mcount_loc"); entry < end; entry += sizeof(uint64_t))
        if (uint64_t site = read_at<uint64_t>(entry))
            replace_branch(site, CALL, tracer, LONG_NOP);
}

static void remove_return_thunks()
{
    uint64_t thunk = symbols.at("__x86_return_thunk"), end = symbols.at("__return_sites_end");
    for (uint64_t entry = symbols.at("__return_sites"); entry < end; entry += sizeof(int32_t))
        replace_branch(entry + read_at<int32_t>(entry), JUMP, thunk, RETURN);
}

// A function that this kernel lacks costs it no time.
static void skip(const std::string &function)
{
    if (symbols.contains(function))
        RETURN_ZERO.copy(at(symbols[function]), RETURN_ZERO.size());
}

int main(int count, char **arguments)
{
    int descriptor = open(arguments[1], O_RDWR);
    file = (char *)mmap(nullptr, lseek(descriptor, 0, SEEK_END), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (file == MAP_FAILED)
        return perror(arguments[1]), 1;
    for (std::string address, type, name; std::cin >> address >> type >> name;)
        symbols[name] = std::stoull(address, nullptr, 16);
    remove_tracing_calls();
    remove_return_thunks();
    for (const char *function : std::span(arguments + 2, count - 2))
        skip(function);
}
