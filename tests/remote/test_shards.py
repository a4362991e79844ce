import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.errors import UsageError
from orchestrator.matrix import load_matrix
from orchestrator.remote.github.jobs import cells_of_job, plan_jobs
from orchestrator.remote.shards import load, split, weigh
from orchestrator.results.durations import read_durations

NOWHERE = Path("/nowhere/matrix.toml")


def matrix_of(sizes):
    """One suite of each size, each with its own build."""
    axes = "".join(f"a{n} = {list(range(size))}\n" for n, size in enumerate(sizes))
    suite = '[suite.s{0}]\nover = "a{0}"\nbuild = "make {0}"\nbuild_per = []\nrun = "true"\n'
    return load_matrix(NOWHERE, f"[axes]\n{axes}" + "".join(map(suite.format, range(len(sizes)))))


matrices = st.lists(st.integers(1, 12), min_size=1, max_size=6).map(matrix_of)


def suites_of(shards):
    return [sorted({cell.suite for cell in shard}) for shard in shards]


@given(matrices, st.integers(1, 40), st.data())
def test_shards_have_no_overlap_or_gap_and_are_balanced(matrix, count, data):
    cells = matrix.cells
    durations = data.draw(st.dictionaries(st.sampled_from([c.id for c in cells]), st.floats(0, 5000)))
    weights = weigh(cells, durations)
    shards = split(cells, count, weights)
    assert sorted(cell.id for shard in shards for cell in shard) == sorted(cell.id for cell in cells)
    assert len(shards) == min(count, len(cells)) and all(shards)
    bound = load(cells, weights) / len(shards) + max(weights.values())
    assert max(load(shard, weights) for shard in shards) <= bound * 1.1


@given(matrices, st.integers(1, 40))
def test_by_count_sizes_differ_by_one_at_most_and_few_builds_repeat(matrix, count):
    shards = split(matrix.cells, count, weigh(matrix.cells, {}))
    assert max(map(len, shards)) - min(map(len, shards)) <= 1
    assert sum(map(len, suites_of(shards))) < len(matrix.vocabulary.suites) + len(shards)


@given(matrices, st.integers(1, 80))
def test_a_jobs_number_and_the_count_give_its_cells_again(matrix, least):
    jobs = plan_jobs(matrix, matrix.cells, least)
    again = [cells_of_job(matrix, matrix.cells, n + 1, len(jobs)) for n in range(len(jobs))]
    assert again == [list(job.cells) for job in jobs]
    assert sorted(cell.id for job in again for cell in job) == sorted(cell.id for cell in matrix.cells)


def test_builds_stay_together_unless_that_costs_the_balance():
    cells = matrix_of([4, 4]).cells
    assert suites_of(split(cells, 2, weigh(cells, {}))) == [["s0"], ["s1"]]
    near = {cell.id: 26 if cell.suite == "s0" else 24 for cell in cells}
    assert suites_of(split(cells, 2, weigh(cells, near))) == [["s0"], ["s1"]]
    far = weigh(cells, {cell.id: 100 if cell.suite == "s0" else 1 for cell in cells})
    assert all(load(shard, far) <= 2040 for shard in split(cells, 2, far))


SIX = """
    [axes]
    n = [1, 2, 3, 4, 5, 6]
    [suite.s]
    over = "n"
    run = "true"
"""


def ran(folder):
    return {path.parent.name for path in folder.glob("cells/*/result.json")}


def test_shards_on_unlike_machines_follow_the_committed_durations(host_project, tmp_path):
    host_project.matrix(SIX)
    host_project.write(
        "matrix-durations.json", json.dumps({f"s({n})": 500 if n == 4 else 1 for n in range(7)})
    )
    for n in (1, 2):
        host_project.run("--shard", f"{n}/2", "--results", tmp_path / str(n), env={"PYTHONHASHSEED": str(n)})
    assert ran(tmp_path / "1") == {"s-4"}
    assert ran(tmp_path / "2") == {"s-1", "s-2", "s-3", "s-5", "s-6"}

    host_project.call("report", "--durations", tmp_path / "1", expect=0)
    durations = read_durations(host_project.root)
    assert durations["s(4)"] < 500 and durations["s(5)"] == 1 and "s(0)" not in durations
    host_project.call("gate", tmp_path / "1", tmp_path / "2", expect=0)


def test_resume_does_not_move_cells_between_shards(host_project):
    host_project.matrix(SIX)
    host_project.run("--shard", "1/2")
    first = ran(host_project.results)
    host_project.run("--shard", "1/2", "--resume")
    assert ran(host_project.results) == first and len(first) == 3


def test_an_empty_shard_exits_0_and_a_wrong_one_2(host_project):
    host_project.matrix(SIX)
    assert "is empty" in host_project.run("--shard", "7/999999999")
    assert "I from 1 to N" in host_project.run("--shard", "0/2", expect=2)
    assert "make 6 jobs, not 7" in host_project.run("--job", "1/7", expect=2)
    assert not ran(host_project.results)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{\n<<<<<<< HEAD\n"a": 1}', "json:2: not valid JSON"),
        ("[1]", "expected an object"),
        ('{"a": "1"}', "not a number of seconds"),
        ('{"a": NaN}', "not a number of seconds"),
        ('{"a": -1}', "not a number of seconds"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
    ],
)
def test_a_wrong_durations_file_is_named(tmp_path, text, said):
    (tmp_path / "matrix-durations.json").write_text(text)
    with pytest.raises(UsageError, match=said):
        read_durations(tmp_path)


def test_each_architecture_gets_a_job_since_it_has_a_build_of_its_own():
    chips = ["hsw", "neoverse-n1", "skx", "a64fx", "rv64gc"]
    matrix = load_matrix(
        NOWHERE, f"axes.tier = {chips}\n[suite.s]\nover = 'tier'\nbuild = 'make'\nrun = './t'"
    )
    jobs = [[cell.axes["tier"] for cell in job.cells] for job in plan_jobs(matrix, matrix.cells)]
    assert jobs == [["hsw", "skx"], ["neoverse-n1", "a64fx"], ["rv64gc"]]
    assert [job.name for job in plan_jobs(matrix, matrix.cells)] == ["s", "s on arm64", "s(rv64gc)"]
