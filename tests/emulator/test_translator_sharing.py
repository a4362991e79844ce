"""The processes of a launch share translations, and nothing but their speed shows it."""

import pytest

# A file is shared only once it has been left alone for three seconds.
PROGRAMS = """set -e
gcc -shared -fPIC -O1 -o answer.so answer.c
for copy in replaced rewritten patched opened; do cp answer.so $copy.so; done
gcc -O1 -ffixed-r15 -o user user.c
gcc -nostdlib -static -o exact /usr/local/bin/exact.s
sleep 3.1
"""
ANSWER = """
__asm__(".text; .globl first, reciprocal, magnitude, answer, late, clobber;"
        "first: vpabsq %zmm1, %zmm2; vpavgb %zmm1, %zmm2, %zmm3{%k1}; ret;"
        "reciprocal: vbroadcastss %xmm0, %zmm0; vrcp14ps %zmm0, %zmm0; vzeroupper; ret;"
        "magnitude: vpbroadcastq %rdi, %zmm0; vpabsq %zmm0, %zmm0; vplzcntq %zmm0, %zmm0;"
        "vmovq %xmm0, %rax; vzeroupper; ret;"
        "answer: mov $0x11223344, %eax; ret;"
        "clobber: xor %rdi, %r15; ret;"
        "late: vpavgw %zmm1, %zmm2, %zmm3; ret");
"""
USER = r"""
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *library;
static int call(const char *name) { return ((int (*)(void))dlsym(library, name))(); }

int main(int count, char **words)
{
    if (!strcmp(words[1], "jump"))
        return ((int (*)(void))strtoul(words[2], NULL, 16))();
    library = dlopen(words[2], RTLD_NOW);
    unsigned char *answer = dlsym(library, "answer");
    call("first");
    /* These two need the engine's tables and its constants. */
    float third = ((float (*)(float))dlsym(library, "reciprocal"))(3);
    assert(third > 0.333 && third < 0.334 && ((long (*)(long))dlsym(library, "magnitude"))(-256) == 55);
    /* It changes a register that it must keep, but only in one kind of run. */
    ((void (*)(long))dlsym(library, "clobber"))(!strcmp(words[1], "clobber"));
    if (!strcmp(words[1], "wait"))
        return call("answer") != 0x11223344;
    if (!strcmp(words[1], "address"))
        return printf("%p\n", answer) < 0;
    if (!strcmp(words[1], "killed"))
        call("late"), raise(SIGKILL);
    if (!strcmp(words[1], "late"))
        call("late");
    if (!strcmp(words[1], "shell"))
        assert(call("answer") == 0x11223344 && system(words[3]) == 0);
    if (!strcmp(words[1], "patch")) {
        assert(mprotect((void *)((long)answer & -4096), 4096, PROT_READ | PROT_WRITE | PROT_EXEC) == 0);
        answer[1] = 0x55;
    }
    printf("%x\n", call("answer"));
    exit(0);
}
"""
# It runs a program until the snapshot has its library, which then has the same address each time.
WARM = """warm() {
    for round in $(seq 500); do
        $user wait $1
        runs=$((round * 3))
        [ "$($user address $1)" = "$($user address $1)" ] && return
    done
    echo nothing was shared
}
"""
SET_BYTE = (
    "printf U | dd of={0} bs=1 conv=notrunc status=none seek=$(LC_ALL=C grep -abo 'D3\"' {0} | cut -d: -f1)"
)


@pytest.fixture(scope="module")
def launch(translator):
    """Return a function that runs a script in one launch, after a library has come to be shared."""
    built = translator(PROGRAMS, {"answer.c": ANSWER, "user.c": USER})
    assert built.status == 0, built.stderr

    def run(script, library="answer", options=""):
        names = f"user={built.folder}/user exact={built.folder}/exact library={built.folder}/{library}.so"
        whole = f"{WARM}{names}\nwarm $library\n{script}"
        return translator(f"launch -spr {options} -mix -omix mix.txt -- sh script", {"script": whole})

    return run


def test_shared_blocks_are_counted_exactly_and_keep_their_first_process(launch):
    run = launch(
        """for round in $(seq 41); do $exact; $user wait $library; done
        $user killed $library; $user late $library"""
    )
    assert run.stdout == b"11223344\n"
    totals = run.rows("total")
    assert sum(int(one.count) for one in totals if one.file.endswith("/exact")) == 41 * 600_004
    assert sum(int(one.count) for one in totals) == run.counts()["*total"]
    sites = {one.mnemonic: one for one in run.rows("site") if one.file.endswith("/answer.so")}
    assert sites["VPAVGB"].process.split()[1] == "wait"
    assert (sites["VPAVGW"].count, sites["VPAVGW"].process.split()[1]) == ("1", "late")


def test_a_killed_process_gets_no_credit_for_shared_blocks(launch):
    run = launch("$user killed $library; echo $runs")
    counts = {one.mnemonic: int(one.count) for one in run.rows("site") if one.file.endswith("/answer.so")}
    assert counts["VPAVGB"] == int(run.stdout)


@pytest.mark.parametrize("host", ["", "-host_lacks sse4a"], ids=["own", "intel"])
@pytest.mark.parametrize("kind", ["plain", "clobber"])
def test_the_checks_watch_shared_code(launch, kind, host):
    run = launch(f"$user {kind} $library", options=f"-checks registers,state -outlets {host}")
    assert run.stdout == b"11223344\n"
    assert ("r15" in run.file("code.tsv").lower().split()) == (kind == "clobber")


def test_a_library_that_is_not_loaded_does_not_run(launch):
    run = launch("$user jump $($user address $library); echo $?")
    assert run.stdout == b"139\n"


def test_a_process_that_patches_shared_code_changes_only_its_own(launch):
    assert launch("$user patch $library; $user plain $library", "patched").stdout == b"11223355\n11223344\n"


def test_a_library_that_is_replaced_runs_its_new_code(launch):
    script = f"cp $library new.so; {SET_BYTE.format('new.so')}; mv new.so $library; $user plain $library"
    assert launch(script, "replaced").stdout == b"11223355\n"


def test_a_library_that_another_process_rewrites_while_it_is_mapped_runs_its_new_code(launch):
    script = f"""export library; cat > rewrite <<'END'\n{SET_BYTE.format("$library")}\nEND
        $user shell $library 'sh rewrite'; $user plain $library"""
    assert launch(script, "rewritten").stdout == b"11223355\n11223355\n"


def test_a_library_that_is_open_for_writing_is_not_trusted_and_the_others_stay_shared(launch):
    """The file's times do not change until it is written, so it is the same file when it is mapped again."""
    script = """exec 7<>$library; export library; cat > rewrite <<'END'
        head -c $(LC_ALL=C grep -abo 'D3"' $library | cut -d: -f1) <&7 >/dev/null; printf U >&7\nEND
        $user shell $library 'sh rewrite'
        warm ${library%/*}/answer.so"""
    assert launch(script, "opened").stdout == b"11223355\n"
