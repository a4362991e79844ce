"""The page that `run` writes, as a newcomer meets it."""

import json
import subprocess

import pytest

from tests.reports.standings import cell
from tests.support import UserProject, clean_environment

pytestmark = pytest.mark.slow

MATRIX = """
    axes.size = ["a+b", "c"]
    gate.cells = ["wrong", "empty", "skipped", "forgotten", "waived"]

    [suite]
    wrong = { over = "size", run = "echo the whole log; cp cases.txt r.xml; exit 1", junit = "r.xml" }
    empty = { run = "echo '<testsuite/>' >r.xml", junit = "r.xml" }
    skipped = { run = "exit 3" }
    forgotten.run = "true"
    waived.run = "false"
    optional.run = "false"

    [[gate.waiver]]
    cells = "waived"
    verdicts = ["failed"]
    reason = "it is known"
    until = 2999-01-01

    [[gate.waiver]]
    cells = "skipped"
    reason = "A_LONG_WORD_THAT_MUST_WRAP_ON_A_PHONE_BECAUSE_IT_HAS_NO_SPACE_ANYWHERE_IN_IT_AT_ALL"
    until = 2001-01-01
"""
CASES = """
    <testsuite>
      <testcase classname="Sum" name="adds"/>
      <testcase classname="Sum" name="rounds"><failure message="0.3 is not 0.30001">at sum.c:7</failure>
      </testcase>
    </testsuite>
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    made = UserProject(
        tmp_path_factory.mktemp("run") / "my project", clean_environment(PROOFMATRIX_RUNTIME="host")
    )
    made.matrix(MATRIX)
    made.write("cases.txt", CASES)
    git = "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first"
    subprocess.run(git, shell=True, cwd=made.root, check=True)
    made.results = made.root.parent / "other results"
    made.output = made.run(
        "wrong", "empty", "skipped", "waived", "optional", "--results", made.results, expect=1
    )
    return made


@pytest.fixture
def opened(page, project):
    page.goto((project.results / "report.html").as_uri())
    return page


@pytest.mark.parametrize("width", [1280, 390])
def test_every_blocker_of_the_gate_is_in_sight_with_its_cause_and_remedy(opened, project, width):
    opened.set_viewport_size({"width": width, "height": 800})
    blockers = json.loads(project.call("gate", "--json", "--results", project.results, expect=1))["blockers"]
    assert {blocker["kind"] for blocker in blockers} == {"failed", "unproven", "missing", "expired"}
    assert "--results='../other results'" in blockers[0]["remedy"]
    shown = opened.locator(".blockers li").all_inner_texts()
    assert len(shown) == len(blockers)
    for blocker in blockers:
        assert any(all(words in item for words in blocker.values()) for item in shown), blocker
    fits = "node => node.scrollWidth <= node.clientWidth && node.getBoundingClientRect().right <= innerWidth"
    assert all(opened.locator(".blockers li, .blockers p").evaluate_all(f"nodes => nodes.map({fits})"))


def test_cells_that_do_not_block_come_later_and_say_why(opened):
    assert opened.locator(".harmless .badge").all_inner_texts() == [
        "✗ failed, outside the gate",
        "✗ failed, waived",
    ]
    assert opened.locator(".blockers").bounding_box()["y"] < opened.locator(".harmless").bounding_box()["y"]


def test_the_head_names_the_project_the_commit_and_the_date(opened, project):
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=project.root, text=True)
    day = project.record("waived")["started"][:4]
    assert opened.inner_text("#project").startswith(f"my project · commit {commit[:12]} · last run on {day}")


def test_an_unproven_cell_shows_its_command_and_says_that_its_log_is_empty(opened):
    assert "It ran echo '<testsuite/>' >r.xml" in opened.inner_text(".blockers")
    opened.get_by_label("empty: unproven").click()
    assert "The log is empty." in opened.inner_text("dialog")


def test_a_link_with_a_plus_opens_its_cell_and_leads_to_the_whole_log(page, project):
    page.goto((project.results / "report.html").as_uri() + "#wrong-a+b")
    assert page.inner_text("dialog h2") == "wrong(a+b)"
    assert page.get_by_text("Open the full log").get_attribute("href") == "cells/wrong-a%2Bb/log.txt"
    assert project.log("wrong-a+b").startswith("the whole log\n")


def test_back_closes_a_cell_and_closing_leaves_no_entry_behind(opened):
    opened.get_by_label("wrong(a+b)").click()
    assert opened.url.endswith("#wrong-a+b")
    opened.go_back()
    assert not opened.is_visible("dialog")
    opened.go_forward()
    opened.get_by_role("button", name="Close").click()
    opened.wait_for_url("**/report.html")
    assert opened.evaluate("history.state") is None


@pytest.mark.parametrize(
    ("typed", "count"), [("  sum.ROUNDS ", 2), ("is not 0.30001", 2), ("sum.c:7 size=c", 1)]
)
def test_the_filter_finds_a_case_or_its_message(opened, typed, count):
    opened.fill("#filter", typed)
    assert opened.locator(".cells .tile").count() == opened.locator(".blockers li").count() == count


def test_the_filter_says_when_nothing_matches(opened):
    opened.fill("#filter", "forgotten")
    assert "it has no record" in opened.inner_text("main")
    opened.fill("#filter", "zebra")
    assert opened.inner_text(".nothing") == "No cell, case or message matches the filter."


def test_a_cell_names_its_chip(page, host_project):
    host_project.matrix('axes.tier = ["spr"]\nsuite.s = { over = "tier", run = "./test", engine = "sde" }')
    host_project.run(expect=4)
    page.goto((host_project.results / "report.html").as_uri() + "#s-spr")
    assert "spr is Sapphire Rapids" in page.inner_text("dialog header")


def test_a_log_of_another_folder_is_named_and_not_linked(page, show):
    show([cell("failed", log_tail="the end")])
    page.locator(".cells .tile").click()
    assert "The full log is cells/gemm-spr/log.txt" in page.inner_text("dialog")
    assert page.locator("dialog a").count() == 0


def test_the_terminal_shows_a_failing_cases_own_message(project):
    assert "  | Sum.rounds: 0.3 is not 0.30001\n  |   at sum.c:7\n" in project.output
