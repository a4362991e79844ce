"""The translator's launcher beside files that change, and beside processes that are not the command's."""

import pytest

KERNEL = 'void NAME(void) { asm volatile("vpabsq %zmm1, %zmm2"); } int main() { NAME(); }'


def test_a_program_with_several_names_runs_and_counts_under_the_one_that_started_it(translator):
    run = translator(
        """cp /usr/bin/readlink first; ln first linked
        on spr sh -c 'me=/proc/self/exe; ./first $me; ./linked $me; mv first renamed; ./renamed $me'"""
    )
    paths = [f"{run.folder}/{name}" for name in ("first", "linked", "renamed")]
    assert run.stdout.decode().split() == paths
    assert {total.file for total in run.rows("total")} >= set(paths)


@pytest.mark.parametrize("copy", ["cp", "cp -p"])
def test_a_program_that_is_overwritten_in_place_keeps_its_own_function_names(translator, copy):
    run = translator(
        f"""for name in kernel_one kernel_two; do gcc -DNAME=$name -o $name made.c; done
        touch -r kernel_one kernel_two
        on spr sh -c 'for name in kernel_*; do {copy} $name program; ./program; done'""",
        {"made.c": KERNEL},
    )
    kept = " ".join(file.kept for file in run.rows("file") if file.path.endswith("/program"))
    names = translator(f"cd {run.folder}; grep -aoh 'kernel_...' {kept}")
    assert names.stdout == b"kernel_one\nkernel_two\n"


def test_a_launch_without_counts_leaves_no_file(translator):
    assert translator("cp /usr/bin/true mine; launch -spr -- ./mine; ls -A").stdout == b"mine\n"


def test_the_callers_background_job_is_neither_awaited_nor_killed(translator):
    run = translator(
        """sh -c 'sleep 200 >&- 2>&- & echo $! >job; exec launch -spr -omix mix.txt -- true'
        kill $(cat job)"""
    )
    assert (run.status, run.file("code.tsv").splitlines()[-1]) == (0, "end\texact")


@pytest.mark.parametrize("name", ["USR1", "USR2", "ALRM"])
def test_a_signal_to_the_whole_process_group_does_not_end_the_launcher(translator, name):
    run = translator(f"setsid -w launch -spr -omix mix.txt -- sh -c \"trap '' {name}; kill -{name} 0\"")
    assert (run.status, run.counts()["*total"] > 0) == (0, True)
