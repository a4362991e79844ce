/*
 * Ask the launcher how to watch each file, and tell it what was found there.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */
#include "qemu/osdep.h"
#include "probes.h"

const FilePlan *plan_of(int32_t file)
{
    static GHashTable *plans;

    plans = plans ?: g_hash_table_new(NULL, NULL);
    FilePlan *plan = g_hash_table_lookup(plans, GINT_TO_POINTER(file));
    if (!plan) {
        plan = g_new0(FilePlan, 1);
        counter_call(CALL_PLAN, file, (long)plan);
        g_hash_table_insert(plans, GINT_TO_POINTER(file), plan);
    }
    return plan;
}

const struct Watch *watch_of(int32_t file)
{
    return &plan_of(file)->watch;
}

FilePlace place_at(vaddr pc)
{
    CodeRegion region = counter_region(pc);

    return (FilePlace){ region.file, pc - region.start + region.offset };
}

static const unsigned char *view_of(unsigned long address, unsigned long size)
{
    bool is_readable = guest_range_valid_untagged(address, size) && page_check_range(address, size, PAGE_READ);

    return is_readable ? g2h_untagged(address) : NULL;
}

/* A program only adds to its perf map, and a forked child has a map of its own. */
struct GeneratedFunction generated_function(vaddr pc)
{
    static char *text;
    static gsize size;
    static pid_t pid;
    static struct GeneratedFunction latest;
    pid_t own = getpid();
    g_autofree char *path = g_strdup_printf("/tmp/perf-%d.map", own);
    struct stat status;
    int saved_errno = errno;

    if (pid != own || (stat(path, &status) == 0 && status.st_size != size)) {
        pid = own;
        latest.size = 0;
        g_free(text);
        g_file_get_contents(path, &text, &size, NULL);
    }
    errno = saved_errno;
    if (pc - latest.start >= latest.size) {
        latest = generated_function_at(text, text + size, pc, view_of);
    }
    return latest;
}

/* A short instruction may be the last thing in its mapping. */
static void read_code(vaddr pc, uint8_t *code)
{
    for (int size = LONGEST_INSTRUCTION; size && !read_guest(pc, code, size); size -= 2) {
    }
}

void send_finding(CPUArchState *env, vaddr culprit, Finding *finding)
{
    finding->culprit = place_at(culprit);
    finding->test = counter_test();
    finding->mode = MODE_AT(env, culprit);
    read_code(culprit, finding->code);
    counter_call(CALL_FINDING, counter_ledger(), (long)finding);
}

void decode_in_block(CPUArchState *env, const DisasContextBase *block, Instruction *one)
{
    uint8_t code[LONGEST_INSTRUCTION] = { 0 };
    vaddr pc = block->pc_next;

    /* Only the block's first page is known to be there. */
    if (translator_is_same_page(block, pc + sizeof(code) - 1)) {
        memcpy(code, g2h_untagged(pc), sizeof(code));
    } else {
        read_code(pc, code);
    }
    *one = (Instruction){ .pc = pc };
    guest_decode(env, code, one);
}
