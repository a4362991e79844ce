"""Which dispatches the layer counts, and as what."""

import pytest

OPEN = "work open shader=subgroup pipeline"
ONCE = "primary bind dispatch end submit"
PLAIN, SUBGROUP = (1, 0, 0, 0), (1, 1, 0, 1)


def subgroup_dispatches(count, size=8):
    return {size: (count, count, 0, count)} if count else {}


@pytest.mark.parametrize(
    ("steps", "count"),
    [
        (ONCE, 1),
        ("primary bind dispatch end", 0),
        ("primary bind end submit", 0),
        ("primary bind groups=0 dispatch base base_khr end submit", 0),
        ("primary bind dispatch base base_khr indirect end submit", 4),
        ("primary bind dispatch dispatch end times=3 submit", 6),
        ("primary bind dispatch end submit2 submit2_khr", 4),
        ("secondary bind dispatch dispatch times=3 execute end times=1 submit", 6),
        ("secondary bind dispatch execute end primary end submit", 0),
        ("secondary bind dispatch times=3 nest execute end times=1 submit", 9),
        ("primary bind dispatch end begin end submit", 0),
        ("primary bind dispatch end reset begin end submit", 0),
        ("primary bind dispatch end reset_pool begin end submit", 0),
        ("primary bind dispatch end free primary end submit", 0),
        (f"{ONCE} reset begin bind dispatch dispatch end submit", 3),
        (f"{ONCE} close open pipeline {ONCE}", 2),
        (f"{ONCE} open pipeline {ONCE}", 2),
        (f"{ONCE} close_files submit", 2),
        ("threads", 100),
        (f"{ONCE} close fork open pipeline primary bind dispatch end times=500 submit close", 1001),
    ],
)
def test_only_submitted_dispatches_count(shell, steps, count):
    assert shell(f"{OPEN} {steps}").counts == subgroup_dispatches(count)


def test_a_failed_submit_does_not_count(shell):
    run = shell(f"{OPEN} {ONCE}", spy=True, status=1, SPY_LOSES_DEVICE="1")
    assert "vkQueueSubmit" in run.stderr
    assert run.counts == {}


def test_counts_survive_sigkill(shell):
    assert shell(f"{OPEN} {ONCE} submit kill", status=137).counts == subgroup_dispatches(2)


def test_processes_add_up_by_the_size_that_they_run_at(shell):
    run = shell(f"{OPEN} {ONCE} & {OPEN} {ONCE} & LP_NATIVE_VECTOR_WIDTH=128 {OPEN} {ONCE}; wait")
    assert run.counts == subgroup_dispatches(2) | subgroup_dispatches(1, size=4)


def test_many_submits_keep_to_one_line(shell):
    run = shell(f"{OPEN} primary bind dispatch end times=2000 submit")
    assert run.counts == subgroup_dispatches(2000)
    assert len(run.tallies) == 1


def test_a_count_that_outgrows_its_line_goes_on_in_another(shell):
    run = shell(
        f"{OPEN} secondary bind dispatch times=500 nest nest execute end times=1 hurry=1 submit kill",
        status=137,
    )
    assert run.counts == subgroup_dispatches(500**3)
    assert len(run.tallies) == 2


def test_a_missing_folder_is_reported_once_and_the_program_goes_on(shell):
    run = shell(f"{OPEN} {ONCE} submit", PROOFMATRIX_WAVE_LOG="/absent/log")
    assert run.stderr == "proofmatrix: cannot count dispatches in /absent/log: No such file or directory\n"


@pytest.mark.parametrize(
    ("shader", "counts"),
    [
        ("plain pipeline", PLAIN),
        ("declared pipeline", PLAIN),
        ("uncalled pipeline", PLAIN),
        ("called pipeline", SUBGROUP),
        ("barrier pipeline", SUBGROUP),
        ("entries pipeline", PLAIN),
        ("entries entry=voting pipeline", SUBGROUP),
        ("flagged pipeline", PLAIN),
        ("flagged flag=1 pipeline", SUBGROUP),
        ("flagged mode=32 pipeline", PLAIN),
        ("flagged mode=33 pipeline", SUBGROUP),
        ("guarded pipeline", PLAIN),
        ("guarded flag=1 pipeline", SUBGROUP),
        ("switched pipeline", PLAIN),
        ("switched mode=1 pipeline", PLAIN),
        ("switched mode=7 pipeline", SUBGROUP),
        ("changed pipeline", SUBGROUP),
        ("matrix pipeline", (1, 0, 1, 1)),
        ("both pipeline", (1, 1, 1, 1)),
        ("plain inline", PLAIN),
        ("subgroup inline", SUBGROUP),
        ("plain object", PLAIN),
        ("subgroup object", SUBGROUP),
        ("subgroup pipeline destroy shader=plain pipeline", PLAIN),
    ],
)
def test_operations_count_only_where_the_entry_point_reaches_them(shell, shader, counts):
    assert shell(f"work open shader={shader} {ONCE}").counts == {8: counts}


@pytest.mark.parametrize("shader", ["sized pipeline", "held object"])
@pytest.mark.parametrize(("size", "counts"), [(32, SUBGROUP), (64, PLAIN)])
def test_a_path_for_another_size_does_not_count(shell, shader, size, counts):
    assert shell(f"work open shader={shader} {ONCE}", wave=size, lanes=size).counts == {size: counts}


def test_each_dispatch_is_of_the_shader_bound_last(shell):
    steps = "primary bind dispatch shader=plain object bind dispatch dispatch"
    steps += " shader=matrix pipeline bind dispatch"
    assert shell(f"{OPEN} {steps} end submit").counts == {8: (4, 1, 1, 2)}


@pytest.mark.parametrize(
    ("shader", "indexes"), [("plain", False), ("declared", False), ("lane", True), ("idle_lane", False)]
)
def test_a_lane_or_subgroup_id_counts_only_where_its_value_is_used(shell, shader, indexes):
    (tally,) = shell(f"work open shader={shader} pipeline").tallies
    assert (tally.subgroup_index, tally.subgroup_ops) == (indexes, False)


def test_a_shader_that_is_only_created_has_a_line_with_its_workgroup_and_its_origin(shell):
    run = shell("work open shader=lane x=6 y=2 pipeline; cd /programs; list-shaders")
    (tally,) = run.tallies
    assert (tally.dispatches, tally.workgroup, tally.shader.source) == (0, 12, "shader.comp")
    assert f"{tally.shader.hash}\tmain\tshader.comp\tlane.spv" in run.stdout.split("\0")


def test_the_listing_has_compute_shaders_and_damaged_ones(shell):
    script = """
        mkdir 'a b'; cp /programs/plain.spv 'a b/x.spv'; cp /programs/plain.spv x.bin; ln -s x.bin link.spv
        : >empty.spv; mkfifo pipe.spv; echo text >notes; ln -s . loop
        printf '#version 450\\nvoid main() {}' | glslang --quiet -V --stdin -S frag -o fragment.spv
        list-shaders $OPTION
    """
    usual = {"a b/x.spv", "link.spv", "empty.spv"}
    for option, paths in {"": usual, "--all": usual | {"x.bin"}}.items():
        assert {
            entry.split("\t")[3] for entry in shell(script, OPTION=option).stdout.split("\0")[:-1]
        } == paths
