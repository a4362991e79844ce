"""A library has two AVX-512 kernels, and its dispatcher never picks one. The tutorial tells it in C."""

import json
import re
import shutil
from pathlib import Path

import pytest

PROJECTS = Path(__file__).with_name("dead_kernel")


@pytest.mark.parametrize(
    ("language", "dispatcher", "live", "dead", "reached_by"),
    [
        ("assembly", "lanes.c", "add_avx512", "sub_avx512", "./test_lanes"),
        ("templates", "lanes.cpp", "lanes::combine_wide<1>", "lanes::combine_wide<-1>", "Lanes.Sub"),
        (
            "go",
            "lanes.go",
            "example.com/lanes.addAVX512",
            "example.com/lanes.subAVX512",
            "matrix.test -test.v",
        ),
        ("rust", "src/lib.rs", "lanes::add_avx512", "lanes::sub_avx512", "release/deps/lanes-"),
    ],
)
def test_the_gate_names_the_dead_kernel_until_the_dispatcher_is_mended(
    docker_project, language, dispatcher, live, dead, reached_by
):
    project = docker_project
    shutil.copytree(PROJECTS / language, project.root, dirs_exist_ok=True)
    project.call("init", expect=0)
    assert "1 unproven" in project.run(expect=1)
    assert f'"AVX512F_512 in {live}"' in project.call("learn", "tier=*", expect=0)
    project.run()
    (blocker,) = json.loads(project.call("gate", "--json", expect=1))["blockers"]
    assert blocker["reason"].endswith(f": {dead} (AVX512F; skx can run it)")

    source = project.root / dispatcher
    source.write_text(re.sub(r"(SUB_NEEDS_LEVEL.*) = 2", r"\1 = 1", source.read_text()))
    project.run()
    project.call("gate", expect=0)
    kernels = {row["function"]: row for row in json.loads(project.call("coverage", "--json", expect=0))}
    assert kernels.keys() == {live, dead}
    assert reached_by in (kernels[dead]["test"] or kernels[dead]["command"])
