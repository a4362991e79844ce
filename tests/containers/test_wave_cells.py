"""Wave cells whose program exits 0, and what the evidence makes of each."""

import json
import re
import shutil

import pytest

from tests.support import REPOSITORY

SHADER = """
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_cooperative_matrix : enable
#extension GL_KHR_memory_scope_semantics : enable
layout(local_size_x = GROUP) in;
layout(binding = 0) buffer Out { uint result; };
shared uint cells[64];
void main() { uint i = gl_LocalInvocationIndex; BODY }
"""
LOAD_AND_STORE = """barrier(); coopmat<uint, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> tile;
coopMatLoad(tile, cells, 0, 8, 0); coopMatStore(tile, cells, 0, 8, 1); barrier(); result = cells[1];"""
#: Name -> the workgroup's size, and the body of main.
SHADERS = {
    "sum": (128, "result = subgroupAdd(1);"),
    "plain": (128, "result = 1;"),
    "small": (32, "result = subgroupAdd(1);"),
    "lane": (128, "if (gl_SubgroupID == 0) atomicMax(result, gl_SubgroupInvocationID + 1);"),
    "absent-lane": (35, "uint read = subgroupBroadcast(i, 3); if (i == 34) result = read;"),
    "dead": (128, "if (result == 7) result = subgroupAdd(i);"),
    "half-dead": (128, "uint x = i; if (result == 7) x = subgroupShuffle(i, 1); cells[0] = subgroupAdd(x);"),
    "lower": (128, "if (gl_SubgroupInvocationID < 16 + result) cells[0] = subgroupAdd(i);"),
    "same": (128, "cells[i % 64] = subgroupShuffle(i * result, gl_SubgroupInvocationID ^ 1);"),
    "varied": (128, "cells[i % 64] = subgroupShuffle(i + result, gl_SubgroupInvocationID ^ 1);"),
    "same-cells": (32, f"cells[i] = cells[i + 32] = 3; {LOAD_AND_STORE}"),
    "varied-cells": (32, f"cells[i] = 3; cells[i + 32] = 4; {LOAD_AND_STORE}"),
    "skips-barrier": (
        128,
        "if (i < 64) { barrier(); atomicAdd(result, 1); barrier(); atomicAdd(result, 10); }",
    ),
    "keeps-barrier": (
        128,
        "for (uint n = 0; n < 3; n++) { if (i < 64) result = subgroupAdd(1); barrier(); }",
    ),
}
# t SHADER [SIZE...] requires each size in turn. 0 is the least size, and `record` submits nothing.
PROGRAM = """
#include <cstdio>
#include "compute.hpp"
int main(int count, char **arguments) {
    compute::Device device;
    std::vector<std::string> sizes(arguments + 2, arguments + count);
    for (std::string size : sizes.empty() ? std::vector<std::string>{""} : sizes) {
        compute::Buffer result(device, std::vector<uint32_t>{0});
        uint32_t required = size == "0" ? device.least_size : std::atoi(size.c_str());
        compute::Pipeline pipeline(device, {arguments[1], {}, required}, {&result});
        compute::Commands commands(device);
        commands.dispatch(pipeline);
        commands.end();
        if (size != "record") commands.submit_and_wait();
        std::printf("claims %u, ran %u\\n", device.default_size, result.read<uint32_t>()[0]);
    }
}
"""
STOCK = 'setup = "apt-get install -y --no-install-recommends mesa-vulkan-drivers"'
MATRIX = f"""
axes.wave = [2, 4, 8, 32, 64, 128, "8..32"]

[defaults]
over = "wave"
only = "wave=32"
inputs = ["*.comp", "*.cpp", "*.hpp"]
apt = ["g++", "glslang-tools", "libvulkan-dev", "make"]
build = '''
g++ -std=c++20 t.cpp -o t -lvulkan
for f in *.comp; do glslang --target-env vulkan1.3 $f -o ${{f%.comp}}.spv; done
'''
run = "./t sum.spv"

[suite]
honest = {{ only = ["wave=2", "wave=32", "wave=128"], run = "./t sum.spv; ./t sum.spv" }}
plain.run = "./t plain.spv"
unsubmitted.run = "./t sum.spv record"
own-width.run = "LP_NATIVE_VECTOR_WIDTH=256 ./t sum.spv"
unasked = {{ witness = [], run = "LP_NATIVE_VECTOR_WIDTH=256 ./t sum.spv" }}
cleared.run = "env -u VK_INSTANCE_LAYERS -u VK_LOADER_LAYERS_ENABLE ./t sum.spv"
# Older loaders have no such variable.
old-loader.run = "env -u VK_ADD_LAYER_PATH -u VK_LOADER_LAYERS_ENABLE ./t sum.spv"
own-layers = {{ env.VK_LAYER_PATH = "/sdk", run = "VK_INSTANCE_LAYERS= ./t sum.spv" }}
matrix = {{ only = ["wave=4", "wave=32"], witness = "cooperative_matrix" }}
stock = {{ {STOCK}, run = "VK_DRIVER_FILES=$(ls /usr/share/vulkan/icd.d/lvp*) ./t sum.spv" }}
named = {{ {STOCK}, only = ["wave=8", "wave=32"], device = "pipe (LLVM", env.LP_NATIVE_VECTOR_WIDTH = "256" }}
liar = {{ {STOCK}, device = "pipe (LLVM", env.LP_NATIVE_VECTOR_WIDTH = "1024" }}
absent.device = "no such card"
each-size = {{ only = "wave=8..32", run = "./t sum.spv $MATRIX_WAVE_MIN 16 $MATRIX_WAVE_MAX" }}
least-size = {{ only = "wave=8..32", run = "./t sum.spv 0" }}
requires-32 = {{ only = "wave=64", run = "./t sum.spv; ./t small.spv 32" }}
small = {{ only = ["wave=32", "wave=64"], run = "./t small.spv" }}
lane.run = "./t lane.spv"
dead.run = "./t dead.spv"
half-dead.run = "./t half-dead.spv"
lower.run = "./t lower.spv"
same.run = "./t same.spv"
varied.run = "./t varied.spv"
same-cells.run = "./t same-cells.spv"
varied-cells.run = "./t varied-cells.spv"
absent-lane.run = "./t absent-lane.spv"
barriers.run = "./t keeps-barrier.spv; ./t skips-barrier.spv"
made-by-run = {{ shaders = "new/*", run = "mkdir new; mv sum.spv plain.spv new; ./t new/sum.spv" }}
uneven = {{ only = ["wave=32", "wave=64"], run = "./t sum.spv; [ $MATRIX_WAVE = 64 ] || ./t lane.spv" }}

[suite.skipped]
only = ["wave=32", "wave=64"]
shaders = ["sum.spv", "small.spv"]
run = "./t sum.spv; ./t plain.spv record; [ $MATRIX_WAVE = 64 ] || ./t small.spv; rm small.spv"
"""


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    shutil.copy(REPOSITORY / "examples/wave-linalg/compute.hpp", project.root)
    for name, (workgroup, body) in SHADERS.items():
        project.write(f"{name}.comp", SHADER.replace("GROUP", str(workgroup)).replace("BODY", body))
    project.write("t.cpp", PROGRAM)
    project.matrix(MATRIX)
    project.run(expect=1)
    return project


@pytest.mark.parametrize(
    ("slug", "verdict", "words"),
    [
        ("honest-32", "passed", ""),
        ("honest-128", "passed", ""),
        ("old-loader-32", "passed", ""),
        ("each-size-8..32", "passed", ""),
        ("small-32", "passed", ""),
        ("lane-32", "passed", ""),
        ("skipped-32", "passed", ""),
        ("barriers-32", "passed", ""),
        ("half-dead-32", "passed", ""),
        ("varied-32", "passed", ""),
        ("varied-cells-32", "passed", ""),
        ("dead-32", "unproven", "never ran"),
        ("lower-32", "unproven", "lower.spv reached only the first 16 lanes"),
        ("same-32", "unproven", "the same value in the shuffle"),
        ("same-cells-32", "unproven", "the same value in the matrix operation"),
        ("least-size-8..32", "unproven", "at sizes 16 and 32, nothing was dispatched"),
        ("small-64", "unproven", "filled at most 32 lanes (small.spv)"),
        ("skipped-64", "unproven", "small.spv was never dispatched"),
        ("made-by-run-32", "unproven", "new/plain.spv was never dispatched"),
        (
            "requires-32-64",
            "failed",
            "small.spv requires subgroup size 32, and the device offers only size 64",
        ),
        ("named-8", "passed", ""),
        ("own-layers-32", "passed", ""),
        ("unasked-32", "unproven", "1 dispatch at size 8"),
        ("plain-32", "unproven", "no shader used subgroups"),
        ("unsubmitted-32", "unproven", "no compute dispatch was submitted"),
        ("own-width-32", "unproven", "1 dispatch at size 8"),
        ("cleared-32", "unproven", "t used the driver without proofmatrix's Vulkan layer"),
        ("matrix-32", "unproven", "cooperative_matrix does not hold"),
        ("stock-32", "unproven", "at size 32 on llvmpipe"),
        ("matrix-4", "unavailable", "does not support cooperative matrices at subgroup size 4"),
        ("honest-2", "unavailable", "it has 4, 8, 16, 32, 64, 128"),
        ("named-32", "unavailable", "has 8"),
        ("liar-32", "unavailable", "claims 32 lanes, but a test shader measured 16"),
        ("absent-32", "unavailable", "no device named 'no such card'"),
    ],
)
def test_verdict(ran, slug, verdict, words):
    assert ran.verdict(slug)[0] == verdict
    assert words in ran.verdict(slug)[1]


def test_the_report_has_the_lanes_and_the_dispatches_of_all_processes(ran):
    assert ran.junit()["honest(32)"].items() >= {"lanes": "32", "witness.subgroup_ops": "2"}.items()
    assert ran.log("honest-32").count("claims 32, ran 32") == 2


def test_the_stock_driver_really_lies(ran):
    assert "claims 32, ran 16" in ran.log("stock-32")


def test_a_size_that_is_not_there_is_a_clean_skip(ran):
    assert "skipped: the software driver has no subgroup size 2" in ran.nox(
        "-s", "wave(2)", "--no-error-on-missing-interpreters"
    )


def results(ran, slug):
    return [int(number) for number in re.findall(r", ran (\d+)", ran.log(slug))]


def test_each_required_size_really_runs(ran):
    assert results(ran, "each-size-8..32") == [8, 16, 32]
    assert results(ran, "honest-128") == [128, 128]


def test_an_absent_lane_reads_as_poison(ran):
    assert results(ran, "absent-lane-32") == [0xDEADBEEF]


def test_subgroups_finish_when_others_skip_a_barrier_and_only_that_shader_is_noted(ran):
    assert results(ran, "barriers-32") == [32, 64 * 11]
    ((note,),) = (evidence["notes"] for evidence in ran.record("barriers-32")["evidence"])
    assert re.match(r"skips-barrier.spv has a divergent barrier: .* barrier 1 of 2 .* barrier 2 of 2", note)


def test_an_operation_that_never_ran_is_noted_in_a_green_cell(ran):
    ((note,),) = (evidence["notes"] for evidence in ran.record("half-dead-32")["evidence"])
    assert re.search("half-dead.spv, the shuffle .* never ran", note)


def test_coverage_shows_shaders_against_sizes(ran):
    shown = ran.call("coverage", "each-size", "skipped", expect=0)
    assert re.search("sum.spv" + "".join(f" +1 dispatch, {n} of {n} lanes" for n in (8, 16, 32)), shown)
    assert "1 of 3 shaders never ran" in shown
    assert re.search(r"plain.spv +- +-", shown)
    listed = json.loads(ran.call("coverage", "uneven", "--json", expect=0))
    assert {unit["function"]: unit["ran_in"] for unit in listed} == {
        "lane.spv": ["uneven(32)"],
        "sum.spv": ["uneven(32)", "uneven(64)"],
    }


def test_the_gate_notes_a_shader_that_ran_at_only_some_sizes(ran):
    notes = [line for line in ran.call("gate", expect=1).splitlines() if line.startswith("note:")]
    assert [note for note in notes if "uneven" in note and "lane.spv" in note]
