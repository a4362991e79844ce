#!/bin/sh
# Shorten the boot of the kernel in the folder $1, with ./trim-kernel.
set -eu

# Tracing, and BPF's types.
skipped='ftrace_init ftrace_check_for_weak_functions trace_event_init trace_eval_init tracer_init_tracefs
    init_blk_tracer btf_parse_vmlinux'
# Hardening, and the tables for the kernel's own stack traces.
skipped="$skipped apply_returns apply_retpolines apply_seal_endbr unwind_init"
# Keys, devices and parts of /sys that no test reads.
skipped="$skipped jent_mod_init load_system_certificate_list i8042_init slab_late_init param_sysfs_builtin_init"

# Debian's package has no symbols, but the running kernel knows them.
"$1/launch" -hsw -- cat /proc/kallsyms >kallsyms
cp "$1/vmlinux" untrimmed

# Debian updates the kernel, and a slower start is better than none.
# shellcheck disable=SC2086
if ! { ./trim-kernel "$1/vmlinux" $skipped <kallsyms && "$1/launch" -spr -- true; }; then
    echo 'warning: this kernel cannot be trimmed, so the emulator will start more slowly' >&2
    cp untrimmed "$1/vmlinux"
fi
rm untrimmed
