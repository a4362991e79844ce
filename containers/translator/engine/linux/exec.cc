// Every exec becomes an exec of the engine, with the program's own arguments. The checks that the kernel would
// make of the program come first, while a failure can still be returned.
#include <alloca.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "engine/linux/calls.h"
#include "engine/linux/elf_file.h"
#include "engine/linux/signals.h"
#include "engine/record.h"

namespace {

constexpr int MOST_SCRIPTS = 4, SCRIPT_HEAD = 256, MOST_STRINGS = 1 << 17;

struct Command {
    const char *path;  // As the program is to see it.
    char **arguments, **environment;
    int argument_count, variable_count;
};

int count_of(char **list)
{
    int count = 0;
    while (list && count < MOST_STRINGS && list[count])
        count++;
    return count;
}

bool is_link(const char *path)
{
    struct stat status;
    return sys(SYS_lstat, path, &status) == 0 && S_ISLNK(status.st_mode);
}

bool would_gain_privilege(const struct stat &status)
{
    bool changes_user = status.st_mode & S_ISUID && status.st_uid != sys(SYS_geteuid);
    bool changes_group = status.st_mode & S_ISGID && status.st_mode & S_IXGRP && status.st_gid != sys(SYS_getegid);
    return (changes_user || changes_group) && sys(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

// The descriptor stays open across the exec, so the program may be deleted meanwhile.
long open_program(const char *path)
{
    struct stat status;
    if (long error = sys(SYS_stat, path, &status))
        return error;
    if (!S_ISREG(status.st_mode))
        return -EACCES;
    if (long error = sys(SYS_faccessat, AT_FDCWD, path, X_OK))
        return error;
    if (would_gain_privilege(status))
        give_up(Text() << path << " is a set-user-ID or set-group-ID program");
    long file = sys(SYS_open, path, O_RDONLY);
    if (file == -EACCES)
        give_up(Text() << path << " is executable but not readable");
    return file;
}

long check_elf(int file, const char *path)
{
    ElfFile elf;
    if (!elf.read(file)) {
        if (elf.is_32_bit())
            give_up(Text() << path << " is a 32-bit program");
        if (elf.is_for_another_architecture())
            complain(Text() << path << " is a program for another architecture, which an x86 chip cannot run\n");
        return -ENOEXEC;
    }
    return elf.interpreter[0] ? sys(SYS_faccessat, AT_FDCWD, elf.interpreter, X_OK) : 0;
}

long hand_over(Thread *t, int file, const Command &command)
{
    if (is_error(sys(SYS_faccessat2, AT_FDCWD, ledger->engine_path, X_OK, AT_EACCESS)) &&
        is_error(sys(SYS_access, ledger->engine_path, X_OK)))
        refuse("runs another program from a root directory, or as a user, that cannot reach the translator");
    if (!borrow_segment())
        refuse("runs another program after it has changed its user in a user namespace");
    Text variable;
    variable << HANDOVER << segment << " " << file << " " << (owns_image() ? image : NO_IMAGE) << " " << t->filter << " "
             << (exec_denial & DENIAL_IS_NOT_INHERITED ? 0 : exec_denial) << " ";
    with_lock([&] { variable << long(current_test().size()) << " " << current_test() << command.path; });
    auto **longer = (const char **)alloca((command.variable_count + 2) * sizeof(char *));
    std::copy_n(command.environment, command.variable_count, longer);
    longer[command.variable_count] = variable.c_str();
    longer[command.variable_count + 1] = nullptr;
    long error = call_under_real_mask(t, SYS_execve, {(u64)ledger->engine_path, (u64)command.arguments, (u64)longer});
    return_segment();
    return error;
}

long run_file(Thread *t, const char *real_path, const Command &command, int depth);

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

// `line` follows the "#!". All after the interpreter's name is one argument.
long run_script(Thread *t, char *line, const Command &script, const char *script_path, int depth)
{
    char *end = std::find(line, line + strlen(line), '\n');
    while (end > line && is_blank(end[-1]))
        end--;
    char *interpreter = std::find_if_not(line, end, is_blank), *gap = std::find_if(interpreter, end, is_blank);
    char *option = std::find_if_not(gap, end, is_blank);
    *gap = *end = 0;
    if (!*interpreter)
        return -ENOEXEC;

    Command command = script;
    char **next = command.arguments = (char **)alloca((script.argument_count + 4) * sizeof(char *));
    *next++ = interpreter;
    if (option < end)
        *next++ = option;
    *next++ = (char *)script_path;
    if (script.argument_count)
        next = std::copy(script.arguments + 1, script.arguments + script.argument_count, next);
    *next = nullptr;
    command.argument_count = next - command.arguments;
    return run_file(t, interpreter, command, depth + 1);
}

long run_file(Thread *t, const char *real_path, const Command &command, int depth)
{
    long file = open_program(real_path);
    if (is_error(file))
        return file;
    char head[SCRIPT_HEAD + 1] = {};
    sys(SYS_pread64, file, head, SCRIPT_HEAD, 0);
    if (std::string_view(head).starts_with("#!")) {
        sys(SYS_close, file);
        return depth > MOST_SCRIPTS ? -ELOOP
                                    : run_script(t, head + 2, command, depth ? real_path : command.path, depth);
    }
    long error = check_elf(file, real_path);
    if (!error)
        error = hand_over(t, file, command);
    sys(SYS_close, file);
    return error;
}

}  // namespace

long execute(Thread *t, int folder, const char *given_path, char **arguments, char **environment, int flags)
{
    // With this flag the kernel says whether the program may run, and does not run it.
    constexpr int ONLY_CHECK = 0x10000;
    if (flags & ONLY_CHECK)
        return sys(SYS_execveat, folder, given_path, arguments, environment, flags);
    if (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
        return -EINVAL;
    Text given, path;
    Command command = {.arguments = arguments, .environment = environment};
    bool is_readable = guarded([&] {
        given << given_path;
        command.argument_count = count_of(arguments);
        command.variable_count = count_of(environment);
    });
    if (!is_readable)
        return -EFAULT;
    if (std::max(command.argument_count, command.variable_count) == MOST_STRINGS)
        return -E2BIG;
    if (given.view().empty() && !(flags & AT_EMPTY_PATH))
        return -ENOENT;
    if (folder != AT_FDCWD && !given.view().starts_with('/'))
        path << "/proc/self/fd/" << folder << (given.view().empty() ? "" : "/");
    command.path = (path << given.view()).c_str();
    if (flags & AT_SYMLINK_NOFOLLOW && !given.view().empty() && is_link(command.path))
        return -ELOOP;
    Text own;
    return run_file(t, reach_program(AT_FDCWD, path.view(), own) ? own.c_str() : command.path, command, 0);
}
