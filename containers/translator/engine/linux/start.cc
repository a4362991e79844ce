// Where the engine starts. The program takes over the kernel's own stack, with the last variable taken out and the
// auxiliary vector edited.
#include <sys/prctl.h>

#include "engine/dispatch.h"
#include "engine/linux/calls.h"
#include "engine/linux/elf_file.h"
#include "engine/linux/signals.h"
#include "engine/pages.h"
#include "engine/record.h"
#include "engine/sharing.h"
#include "engine/xsave.h"

extern "C" void (*const __init_array_start[])(), (*const __init_array_end[])();

namespace {

// The variable holds these numbers, then the length of the test's name, that name and the path.
struct Handover {
    int segment, descriptor, replaced_image, filter, exec_denial;
    std::string_view test, path;
};

struct Stack {
    u64 *start;
    char **arguments, **environment, **handover;
    Elf64_auxv_t *auxiliary;
};

Stack read_stack(u64 *start)
{
    Stack stack = {.start = start, .arguments = (char **)start + 1};
    char **end = stack.environment = stack.arguments + *start + 1;
    while (*end)
        end++;
    if (end == stack.environment || !std::string_view(end[-1]).starts_with(HANDOVER))
        die(Text() << "this program cannot be run directly; run `launch`, which is in the same folder");
    stack.handover = end - 1;
    stack.auxiliary = (Elf64_auxv_t *)(end + 1);
    return stack;
}

Handover read_handover(std::string_view text)
{
    text.remove_prefix(HANDOVER.size());
    auto next = [&] {
        int number = take_number(text);
        take_prefix(text, " ");
        return number;
    };
    Handover handover = {
        .segment = next(), .descriptor = next(), .replaced_image = next(), .filter = next(), .exec_denial = next()};
    u64 test_size = next();
    handover.test = {text.data(), test_size};
    handover.path = {text.data() + test_size, text.size() - test_size};
    return handover;
}

void note_vdso(const Elf64_Ehdr *vdso)
{
    auto *segments = (const Elf64_Phdr *)((const u8 *)vdso + vdso->e_phoff);
    for (const Elf64_Phdr &segment : std::span(segments, vdso->e_phnum))
        if (segment.p_type == PT_LOAD)
            note_mapping({.start = (u64)vdso, .end = round_up((u64)vdso + segment.p_memsz, PAGE), .file = VDSO_CODE,
                          .protection = PROT_READ | PROT_EXEC});
}

// Returns the end of the vector.
Elf64_auxv_t *edit_auxiliary(Elf64_auxv_t *entry, const ElfFile &program, u64 interpreter, const char *path)
{
    constexpr u64 HAS_FSGSBASE = 2;
    for (; entry->a_type != AT_NULL; entry++) {
        u64 &value = entry->a_un.a_val;
        switch (entry->a_type) {
        case AT_PHDR: value = program.header_address; break;
        case AT_PHNUM: value = program.header.e_phnum; break;
        case AT_ENTRY: value = program.entry; break;
        case AT_BASE: value = interpreter; break;
        case AT_EXECFN: value = (u64)path; break;
        case AT_HWCAP: value = chip->cpuid(1, 0)[3]; break;
        case AT_HWCAP2: value = chip->has[BX_ISA_FSGSBASE] ? HAS_FSGSBASE : 0; break;
        case AT_MINSIGSTKSZ: value = least_signal_stack(); break;
        case AT_SYSINFO_EHDR: note_vdso((const Elf64_Ehdr *)value); break;
        }
    }
    return entry + 1;
}

// This corrects /proc/self/auxv, /proc/self/environ and core files. Not every kernel allows it, and little depends on
// it.
void tell_kernel(const Stack &stack, const ElfFile &program, Elf64_auxv_t *auxiliary_end)
{
    u64 heap = sys(SYS_brk, 0), variables = (u64)*stack.environment;
    prctl_mm_map map = {.start_code = program.entry,
                        .end_code = program.entry + 1,
                        .start_data = heap,
                        .end_data = heap,
                        .start_brk = heap,
                        .brk = heap,
                        .start_stack = (u64)stack.start,
                        .arg_start = (u64)stack.arguments[0],
                        .arg_end = variables,
                        .env_start = variables,
                        .env_end = (u64)*stack.handover,
                        .auxv = (__u64 *)stack.auxiliary,
                        .auxv_size = u32((u8 *)auxiliary_end - (u8 *)stack.auxiliary),
                        .exe_fd = ~0u};
    sys(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map, 0);
}

void load(ElfFile &elf, long descriptor)
{
    if (is_error(descriptor) || !elf.read(descriptor))
        refuse("has a dynamic loader that the translator cannot read");
    elf.load();
    sys(SYS_close, descriptor);
}

void note_test(const Stack &stack, std::string_view inherited)
{
    constexpr std::string_view PYTEST = "PYTEST_CURRENT_TEST=";
    if (!inherited.empty())
        return log_test(inherited);
    for (char **variable = stack.environment; variable < stack.handover; variable++)
        if (std::string_view(*variable).starts_with(PYTEST))
            notice_variable("PYTEST_CURRENT_TEST", *variable + PYTEST.size());
}

[[noreturn]] void run_program(Thread *t, const Stack &stack, const Handover &handover)
{
    ElfFile program, interpreter;
    sys(SYS_prctl, PR_SET_NAME, handover.path.data() + (handover.path.rfind('/') + 1));
    load(program, handover.descriptor);
    bool is_dynamic = program.interpreter[0];
    if (is_dynamic)
        load(interpreter, sys(SYS_open, program.interpreter, O_RDONLY));
    if (program.has_executable_stack())
        protect_memory(SYS_mprotect,
                       {round_down((u64)stack.start, PAGE), PAGE, PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN});

    Elf64_auxv_t *end =
        edit_auxiliary(stack.auxiliary, program, is_dynamic ? interpreter.bias : 0, handover.path.data());
    tell_kernel(stack, program, end);
    memmove(stack.handover, stack.handover + 1, (u8 *)end - (u8 *)(stack.handover + 1));
    exec_denial = handover.exec_denial;
    t->pc = is_dynamic ? interpreter.entry : program.entry;
    t->reg(rsp) = (u64)stack.start;
    t->cpu.mxcsr.mxcsr = INITIAL_MXCSR;
    reset_protection_keys(t);
    set_host_mask(t->mask);
    restart_engine(go_on);
}

// Until its exec, this process may have shared the memory of another image.
void stop_sharing()
{
    constexpr int NO_SUCH_PROCESS = INT_MAX;
    const int pid = sys(SYS_getpid);
    for (u32 index = 0; index < ledger->thread_count; index++)
        if (int expected = pid; ledger->threads[index].sharer == pid)
            ledger->threads[index].sharer.compare_exchange_strong(expected, NO_SUCH_PROCESS);
}

// The count of the arguments is no longer needed, so its place takes one more.
long run_as_script(Thread *t, const Stack &stack, const char *path)
{
    char **arguments = stack.arguments - 1;
    arguments[0] = (char *)"/bin/sh";
    arguments[1] = (char *)path;
    return execute(t, AT_FDCWD, arguments[0], arguments, stack.environment, 0);
}

// Looks for the command as a shell does.
[[noreturn]] void run_command(Thread *t, const Stack &stack, std::string_view search_path)
{
    constexpr int NOT_FOUND = 127, NOT_RUNNABLE = 126;
    std::string_view name = stack.arguments[0];
    bool has_folder = name.find('/') != name.npos;
    *stack.handover = nullptr;
    long error = -ENOENT;
    for (bool is_last = false; !is_last && (error == -ENOENT || error == -EACCES);) {
        std::string_view folder(search_path.data(), std::min(search_path.find(':'), search_path.size()));
        is_last = has_folder || folder.size() == search_path.size();
        search_path.remove_prefix(folder.size() + (folder.size() < search_path.size()));
        Text path;
        if (!has_folder && !folder.empty())
            path << folder << "/";
        long result = execute(t, AT_FDCWD, (path << name).c_str(), stack.arguments, stack.environment, 0);
        if (result == -ENOEXEC)
            result = run_as_script(t, stack, path.c_str());
        error = result == -ENOENT || result == -ENOTDIR ? error : result;
    }
    const char *reason = error == -ENOENT   ? "command not found"
                         : error == -EACCES ? "permission denied"
                                            : "cannot be run";
    complain(Text() << name << ": " << reason << "\n");
    sys(SYS_exit_group, error == -ENOENT ? NOT_FOUND : NOT_RUNNABLE);
    __builtin_unreachable();
}

}  // namespace

extern "C" [[noreturn, gnu::used]] void start_engine(u64 *start)
{
    Stack stack = read_stack(start);
    Handover handover = read_handover(*stack.handover);
    attach_ledger(handover.segment);
    return_segment();
    std::for_each(__init_array_start, __init_array_end, [](auto construct) { construct(); });
    bool has_program = handover.descriptor >= 0, is_builder = handover.descriptor == BUILD_SNAPSHOT;
    // This comes first, since the launcher frees an image once it is replaced.
    int parent_program = has_program ? find_parent_program(handover.replaced_image) : CALLER;
    if (handover.replaced_image != NO_IMAGE)
        ledger->images[handover.replaced_image].is_replaced = true;
    else
        stop_sharing();
    begin_image(has_program ? register_file(handover.descriptor) : is_builder ? BUILDER : 0, parent_program);
    Thread *t = new_thread();
    become(t);
    t->filter = handover.filter;
    if (is_builder)
        sharing::build_snapshot(take_number(handover.path));
    if (!has_program)
        run_command(t, stack, handover.path);
    start_signals(t);
    start_regions();
    start_pages();
    sharing::start_cache_from_snapshot();
    start_limits();
    ledger->images[image].is_at_work = true;
    log_command(stack.arguments);
    note_test(stack, handover.test);
    run_program(t, stack, handover);
}

asm(R"(
    .pushsection .text.start, "ax"
    .globl _start
_start:
    mov %rsp, %rdi
    call start_engine
    .popsection
)");
