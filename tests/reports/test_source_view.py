"""The source of a kernel, on the page and in annotations, and the page in each state of the gate."""

import shutil
from dataclasses import replace

import pytest

from orchestrator.inputs.project import Project
from orchestrator.matrix import load_matrix
from orchestrator.model import Trip, Verdict
from orchestrator.reports.sources import Sources
from orchestrator.results.store import Store
from orchestrator.units import Coverage, Fate, Mutant, Sabotage
from tests.gate.test_needs import MATRIX, give, kernel, ran, waiver
from tests.remote.actions_runner import commands_in, git
from tests.reports.standings import cell, evidence
from tests.reports.test_page import tiles

pytestmark = pytest.mark.slow

SOURCE = ["void add() {", "  head;", "  </script><b>body;", "  tail;", "  never;", "}"]
#: The ten parts of a kernel lie on lines 2 to 5.
LINES = tuple((0, line) for line in (2, 2, 3, 3, 3, 3, 4, 4, 5, 5))
DEAD = kernel("dead", size=2, lines=((1, 9), (0, 5)))


@pytest.fixture
def project(host_project):
    host_project.write("k.c", "\r\n".join(SOURCE))
    host_project.matrix(MATRIX)
    host_project.run()
    give(host_project, 8, ran("add", 8, range(8), lines=LINES), ran("bare", 8, range(6)), DEAD)
    give(host_project, 16, ran("add", 16, range(4), lines=LINES), DEAD)
    return host_project


def open_report(page, project, *folders):
    project.call("report", *folders, expect=0)
    page.goto((project.results / "report.html").as_uri())


def listing(page):
    script = "rows => rows.map(row => [...row.cells].map(place => place.textContent))"
    return page.locator(".listing tr").evaluate_all(script)


def marks(page):
    return "".join(mark or " " for _, mark, _ in listing(page))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_kernel_opens_to_its_lines_at_each_value_or_to_its_addresses(page, project):
    open_report(page, project)
    press(page, "add")
    assert marks(page) == " ✓✓✓✗ "
    assert listing(page)[3][2].endswith("none of it on 16")
    press(page, "16: 40%")
    assert (marks(page), [text for _, _, text in listing(page)]) == (" ✓◐✗✗ ", SOURCE)
    page.reload()
    assert page.inner_text("dialog h2") == "add"
    press(page, "Close")
    press(page, "bare")
    assert [line[:2] for line in listing(page)] == [["0x10-0x24", "✓"], ["0x28-0x34", "✗"]]
    page.keyboard.press("Escape")
    press(page, "dead")
    assert page.locator("dialog h3").all_inner_texts() == ["k.c", "/usr/src/absent.c"]
    assert listing(page)[-1] == ["9", "✗", "not run"]


def test_only_an_input_that_is_still_what_ran_is_read(host_project, tmp_path):
    root = host_project.root
    for name in ("k.c", "edited.c", "other.txt", "a/twin.c", "b/twin.c", "../outside.c"):
        host_project.write(name, "text")
    (root / "link.c").symlink_to(root.parent / "outside.c")
    matrix = load_matrix(host_project.matrix("suite.s = { run = ':', inputs = '**/*.c' }"))
    files = Project(root, matrix.path, tmp_path / "results")
    files.inputs_of(matrix.cells[0])
    host_project.write("edited.c", "txet")
    sources = Sources(files, matrix.cells)
    found = {"/w/project/k.c": "k.c", "/w/project/build/../k.c": "k.c", "../a/twin.c": "a/twin.c"}
    refused = ["edited.c", "other.txt", "twin.c", "link.c", "../outside.c", "/usr/k.c"]
    refused += [str(root.parent / "outside.c"), "/w/project/../outside.c"]
    assert {path: sources.find("s", path) for path in [*found, *refused]} == dict.fromkeys(
        refused, ""
    ) | found


def test_a_blocker_leads_to_its_table_and_its_command_makes_the_gate_pass(page, project):
    open_report(page, project)
    press(page, "Show its kernels")
    assert page.input_value("#filter") == "suite=s"
    assert page.locator(".units th .link").all_inner_texts() == ["dead"]
    # The first column is the one that a narrow screen always shows.
    assert page.locator(".units tbody th .badge").all_inner_texts() == ["✗ uncovered"]
    project.call(*page.locator(".blockers .remedy").last.inner_text().split()[1:], expect=0)
    page.reload()
    assert page.inner_text("h1") == "✓ The gate passes (the lock accepts 1 that did not run)"
    assert "accepted" in page.locator(".units tbody tr").first.inner_text()
    assert page.locator(".blockers").count() == 0


def test_the_filter_finds_a_kernel_and_a_missing_cell_and_outlives_a_reload(page, project):
    shutil.rmtree(project.results / "cells/s-16")
    page.set_viewport_size({"width": 390, "height": 500})
    open_report(page, project)
    page.fill("#filter", "n=16")
    assert tiles(page) == ["s(16): missing"]
    page.fill("#filter", "BARE")
    assert page.locator(".units th .link").all_inner_texts() == ["bare"]
    assert 0 < page.locator(".units h2").bounding_box()["y"] < 500
    page.fill("#filter", "wide")
    assert page.locator(".units th .link").count() == 3
    press(page, "Dark theme")
    page.reload()
    assert (page.input_value("#filter"), page.inner_text("#theme")) == ("wide", "Light theme")


def test_at_390_px_the_keys_reach_every_kernel_and_the_focus_stays_in_sight(page, show):
    def at(n):
        units = tuple(kernel(f"k{k:02}", at=n if k % 3 == n % 3 else None) for k in range(20))
        coverage = Coverage(noun="kernel", values=(str(n),), units=(*units, kernel("dead")))
        return cell(axes={"tier": str(n)}, evidence=evidence(coverage=coverage))

    page.set_viewport_size({"width": 390, "height": 500})
    show([at(n) for n in range(1, 10)])
    page.locator(".units input").focus()
    look = """() => {
      const node = document.activeElement, box = node.getBoundingClientRect();
      const corners = [[box.left + 3, box.top + 3], [box.right - 3, box.bottom - 3]];
      const isSeen = corners.every(([x, y]) => node.contains(document.elementFromPoint(x, y)));
      return [node.closest("tr").querySelector(".link").textContent, isSeen];
    }"""
    reached = set()
    for key in ["Tab", *["ArrowDown"] * 20, *["ArrowRight"] * 3, *["ArrowLeft"] * 2, *["ArrowUp"] * 20]:
        page.keyboard.press(key)
        name, is_seen = page.evaluate(look)
        assert is_seen, (key, name)
        reached.add(name)
    assert len(reached) == 21
    page.keyboard.press("Enter")
    assert page.inner_text("dialog h2") == "dead"


def test_a_cell_shows_its_env_and_its_reason_once_and_stays_open_under_a_selection(page, project):
    project.matrix(MATRIX + "env.THREADS = '7'")
    project.run()
    store = Store(project.results)
    (proof,) = evidence("unproven", "n", reason="nothing ran")
    store.write(replace(store.read("s-8"), verdict=proof.verdict, reason="so nothing ran", evidence=(proof,)))
    open_report(page, project)
    page.get_by_label("s(8): unproven").click()
    assert page.inner_text("dialog").count("nothing ran") == 1
    assert page.locator("dialog dl").first.inner_text().split() == ["THREADS", "7"]
    page.locator("dialog pre").first.hover()
    page.mouse.down()
    page.mouse.move(10, 200)
    page.mouse.up()
    assert page.is_visible("dialog")
    page.mouse.click(10, 200)
    assert not page.is_visible("dialog")


def test_merged_folders_with_stale_damaged_and_flaky_cells_and_an_expired_waiver(
    page, host_project, tmp_path
):
    matrix = "[suite]\nold.run = 'true'\nbroken.run = 'true'\nshaky = { run = 'test $OK', pass_env = 'OK' }\n"
    host_project.matrix(matrix)
    first, second = tmp_path / "jobs/1", tmp_path / "jobs/2"
    host_project.run("--results", first, env={"OK": "1"})
    record = Store(first).read("shaky")
    Store(second).write(replace(record, verdict=Verdict.FAILED, reason="it broke"))
    (first / "cells/broken/result.json").write_text("{")
    expired = '[[gate.waiver]]\ncells = "old"\nreason = "known"\nuntil = 2001-01-01'
    host_project.matrix(matrix.replace("old.run = 'true'", "old.run = ':'") + expired)
    open_report(page, host_project, tmp_path / "jobs")
    assert tiles(page) == ["old: stale", "broken: damaged", "shaky: flaky"]
    items = page.locator(".blockers li").all()
    kinds = {item.locator(".badge").inner_text().split()[1] for item in items}
    assert kinds == {"stale", "damaged", "flaky", "expired"}
    for item in items:
        assert item.locator(".remedy").inner_text().startswith("proofmatrix ")
        assert item.locator(".to-table button").count() == 1
    assert str(tmp_path) not in page.content()
    press(page, "shaky")
    assert page.inner_text("dialog .command pre") == "proofmatrix run shaky"


def test_annotations_give_the_line_and_the_summary_starts_with_the_changes(page, project):
    def annotated():
        lines = commands_in(project.call("github", "gate", expect=1))
        return [line.split("::")[1].removeprefix("error ") for line in lines if " file=" in line]

    git(project.root.parent, "init", "-q")
    file = f"file={project.root.name}/k.c"
    assert annotated() == [f"{file},line=5,title=s%3A uncovered"]
    project.call("learn", expect=0)
    missed = {"sabotage": Sabotage(kinds={"value": ""}), "mutants": (Mutant(kind="value", fate=Fate.MISSED),)}
    new = ran("new", 16, range(10), lines=((0, 3),) * 10, must_catch=("*",), uniform=True, **missed)
    give(project, 16, kernel("add", size=10, lines=LINES), DEAD, new)
    project.matrix(MATRIX + waiver("features = 'dead'"))
    assert annotated() == [f"{file},line=2,title=s%3A lost", f"{file},line=3,title=s%3A unchecked"]
    first = (project.results / "summary.md").read_text().split("\n## ")[1].splitlines()
    assert first[0] == "Changes against matrix.lock"
    assert [line.split()[2] for line in first[2:]] == ["add", "dead", "new"]
    page.goto((project.results / "report.html").as_uri())
    press(page, "new")
    assert "mutants: missed value; uniform" in page.inner_text("dialog")

    store = Store(project.results)
    trip = Trip(check="races", function="add", problem="raced", source="k.c:4 and k.c:2")
    tripped = evidence(axis="n")[0].with_trips([trip])
    store.write(replace(store.read("s-8"), verdict=Verdict.FAILED, evidence=(tripped,)))
    assert annotated()[0] == f"{file},line=4,title=s(8)%3A races"
