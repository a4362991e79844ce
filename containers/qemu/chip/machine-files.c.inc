/*
 * Send the program to the launcher's /proc/cpuinfo and /sys/devices/system/cpu. This is part of linux-user/syscall.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "chip.h"

void chip_describe(CPUState *cpu)
{
    _exit(open_cpuinfo(cpu_env(cpu), STDOUT_FILENO));
}

/* A question to the launcher is slow, so this rules out nearly every path with a system call or two. */
static bool may_be_machine_file(int folder, const char *name)
{
    static struct stat cpuinfo, cpus;
    g_autofree char *part = g_strdup(name);
    struct stat found;

    if (!cpuinfo.st_ino) {
        stat("/sys/devices/system/cpu", &cpus);
        stat("/proc/cpuinfo", &cpuinfo);
    }
    /* The chip has files that the host lacks, so the nearest folder that exists decides. */
    while (fstatat(folder, part, &found, AT_EMPTY_PATH)) {
        char *slash = strrchr(part, '/');
        if (errno != ENOENT || !*part || slash == part) {
            return g_str_has_prefix(name, "/sys/");
        }
        *(slash ? slash : part) = '\0';
    }
    return found.st_dev == cpus.st_dev || (found.st_dev == cpuinfo.st_dev && found.st_ino == cpuinfo.st_ino) ||
           g_str_has_prefix(name, "/sys/");
}

/* Returns the chip's file in place of the host's, or else `name`. The result lasts until the thread's next call. */
static const char *machine_file(int folder, const char *name)
{
    static __thread char replaced[PATH_MAX];

    if (!name || !*name || strlen(name) >= sizeof replaced || !may_be_machine_file(folder, name)) {
        return name;
    }
    strcpy(replaced, name);
    return chip_call(CALL_MACHINE_FILE, folder, (long)replaced) == 1 ? replaced : name;
}
