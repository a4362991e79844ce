import shutil
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest

from orchestrator.axes.tier.emulators import launches
from orchestrator.errors import UnavailableError
from orchestrator.model import Build, Image, Tool, Witness
from orchestrator.support import tools
from orchestrator.support.cache import cache_root

HOST = SimpleNamespace(in_container=False, environ={})
ECHO = launches.script([shutil.which("echo"), "-spr"])


def test_the_plan_gains_the_emulator_and_keeps_the_rest(axis, make_cell, bare_plan, container):
    plan = replace(bare_plan, image=Image(base="mine", tools=(Tool(name="other"),))).choosing(
        "another axis's"
    )
    planned = axis.plan(make_cell("srf"), plan, container)
    tools = (Tool(name="other"), Tool(name="translator"))
    assert planned.image == Image(base="mine", tools=tools, platform="linux/amd64")
    assert (
        "exec /opt/proofmatrix/translator/launch -srf -outlets -checks registers,state -mix -omix "
        in planned.launcher
    )
    assert (planned.run, planned.chosen(str)) == ("./gemm", "another axis's")


def test_a_chip_that_the_emulator_cannot_be_is_unavailable(axis, make_cell, bare_plan, container):
    with pytest.raises(
        UnavailableError, match=r"only Intel SDE can emulate dmr \(Diamond Rapids\)\nhint: .*SDE_PATH"
    ):
        axis.plan(make_cell("dmr"), bare_plan, container)


@pytest.mark.parametrize("name", ["ADD_LOCK", "REP_MOVSB", "REPNE_SCASB", "XSAVEC64", "VPCMPESTRI64"])
def test_a_witness_that_the_emulator_cannot_see_is_unavailable(axis, make_cell, bare_plan, container, name):
    cell = make_cell("spr", [Witness("VMOVDQA64"), Witness(name, 0)])
    with pytest.raises(UnavailableError, match=f"does not count {name} apart"):
        axis.plan(cell, bare_plan, container)


def test_only_bochs_cannot_give_the_network(axis, make_cell, bare_plan, container):
    assert axis.plan(make_cell("spr"), replace(bare_plan, network=True), container).network
    with pytest.raises(UnavailableError, match="only a loopback interface"):
        axis.plan(make_cell("spr", engine="bochs"), replace(bare_plan, network=True), container)


def test_the_host_takes_an_emulator_from_the_wheel_only_if_its_sources_match(
    axis, make_cell, bare_plan, tmp_path, monkeypatch
):
    monkeypatch.setattr(tools, "wheel_folder", lambda: tmp_path)
    matching = tmp_path / tools.sources_key(Tool(name="translator"))
    matching.mkdir()
    assert f"exec {matching}/launch -spr" in axis.plan(make_cell("spr"), bare_plan, HOST).launcher
    matching.rename(tmp_path / "of-another-release")
    cached = cache_root() / "tools" / matching.name
    assert f"exec {cached}/launch -spr" in axis.plan(make_cell("spr"), bare_plan, HOST).launcher


def test_the_host_refuses_a_cross_build_whose_toolchain_files_are_not_in_place(axis, make_cell, bare_plan):
    building = replace(bare_plan, build=Build(command="cmake .", env={}, timeout=1))
    with pytest.raises(UnavailableError, match="a cross build on the host"):
        axis.plan(make_cell("neoverse-v2"), building, HOST)
    assert axis.plan(make_cell("neoverse-v2"), bare_plan, HOST).launcher


@pytest.mark.parametrize(
    ("chip", "keys", "tool"),
    [("spr", {}, "translator"), ("a64fx", {}, "qemu"), ("dmr", {}, "sde"), ("spr", {"engine": "sde"}, "sde")],
)
def test_a_kit_serves_only_where_it_is_named_or_needed(axis, make_cell, bare_plan, kit, chip, keys, tool):
    site = SimpleNamespace(in_container=True, environ={"SDE_PATH": str(kit)})
    assert {each.name for each in axis.plan(make_cell(chip, **keys), bare_plan, site).image.tools} == {tool}


@pytest.mark.parametrize(
    ("witness", "keys", "words"),
    [
        (Witness("AVX2", scope="f"), {}, "`AVX2 in f` needs"),
        (Witness("AVX2"), {"code": ("t",)}, "`code` needs"),
    ],
)
def test_bochs_refuses_what_needs_counts_by_file(axis, make_cell, bare_plan, container, witness, keys, words):
    with pytest.raises(UnavailableError, match=words):
        axis.plan(make_cell("spr", [witness], engine="bochs", **keys), bare_plan, container)


def start(evidence, *args, first=""):
    """Start the launcher with `echo` for its program, which shows the command line."""
    text = first + ECHO
    return subprocess.Popen(
        ["/bin/sh", "-euc", text, "launcher", *args],
        env={"evidence": str(evidence), "PATH": "/nowhere"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def test_overlapping_launches_get_a_folder_each(tmp_path):
    evidence = tmp_path / "the $evidence *"
    started = [start(evidence, "two  words", "$HOME") for _ in range(8)]
    said = sorted(process.communicate()[0] for process in started)
    folders = launches.folders(evidence)
    assert said == sorted(f"-spr -mix -omix {folder}/mix.txt -- two  words $HOME\n" for folder in folders)


def test_launches_with_one_pid_get_a_folder_each(tmp_path):
    # A subshell has its parent's $$.
    earlier = f"({ECHO})\n"
    said = start(tmp_path, first=earlier * 2).communicate()[0].splitlines()
    assert len(set(said)) == len(launches.folders(tmp_path)) == 3


def test_the_command_does_not_run_without_a_folder(tmp_path):
    process = start(tmp_path, first='command -p mkdir "$evidence/tier"; : > "$evidence/tier/$$.0"\n')
    assert process.communicate()[0] == f"proofmatrix: cannot make {tmp_path}/tier/{process.pid}.0\n"
    assert process.returncode == 125
