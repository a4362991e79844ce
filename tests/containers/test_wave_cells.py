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
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer Out { uint result; uint past[]; };
shared uint cells[128], counter, huge[gl_WorkGroupSize.x == 256 ? 8193 : 1];
shared uint8_t bytes[128];
void main() { uint i = gl_LocalInvocationIndex; BODY }
"""
#: The line of BODY. The project drops the empty line with which the text starts.
LINE = SHADER.count("\n") - 1
LOAD_AND_STORE = """barrier(); coopmat<uint, gl_ScopeSubgroup, 8, 8, gl_MatrixUseAccumulator> tile;
coopMatLoad(tile, cells, 0, 8, 0); coopMatStore(tile, cells, 0, 8, 1); barrier(); result = cells[1];"""
LAST_TO_ARRIVE = """if (i == 0) counter = 0; barrier(); cells[i] = i; FENCE
if (atomicAdd(counter, 1) == 127) { FENCE result = cells[1]; }"""
#: C is used twice, so the first product must leave it as it was.
TWO_PRODUCTS = """coopmat<uint, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> c, d;
c = coopmat<uint, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>(result + 5);
coopmat<uint8_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseA> a;
coopmat<uint8_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUseB> b;
for (int n = 0; n < a.length(); n++) { a[n] = uint8_t(2); b[n] = uint8_t(3); }
d = coopMatMulAdd(a, b, c) + coopMatMulAdd(a, b, c); result = d[0];"""
#: Name -> the workgroup's size, and the body of main.
SHADERS = {
    "sum": (128, "result = subgroupAdd(1);"),
    "plain": (128, "result = 1;"),
    "small": (32, "result = subgroupAdd(1);"),
    "lane": (128, "if (gl_SubgroupID == 0) atomicMax(result, gl_SubgroupInvocationID + 1);"),
    "absent-lane": (35, "uint read = subgroupBroadcast(i, 3); if (i == 34) result = read;"),
    "dead": (128, "if (result == 7) result = subgroupAdd(i);"),
    "half-dead": (128, "uint x = i; if (result == 7) x = subgroupShuffle(i, 1); cells[i] = subgroupAdd(x);"),
    "lower": (128, "if (gl_SubgroupInvocationID < 16 + result) cells[i] = subgroupAdd(i);"),
    "same": (128, "cells[i] = subgroupShuffle(i * result, gl_SubgroupInvocationID ^ 1);"),
    "varied": (128, "cells[i] = subgroupShuffle(i + result, gl_SubgroupInvocationID ^ 1);"),
    "same-cells": (32, f"cells[i] = cells[i + 32] = 3; {LOAD_AND_STORE}"),
    "varied-cells": (32, f"cells[i] = 3; cells[i + 32] = 4; {LOAD_AND_STORE}"),
    "by-size": (
        128,
        "uint x = i; if (gl_SubgroupSize == 64) x = subgroupMax(x);\ncells[i] = subgroupAdd(x);",
    ),
    "mostly-dead": (
        128,
        "uint x = subgroupAdd(i);\nif (result == 7) result = subgroupMax(subgroupOr(x) + i);",
    ),
    "first-writes": (128, "if (i == 0) cells[0] = 1;\nif (i == 127) result = cells[0];"),
    "last-writes": (128, "if (i == 127) cells[0] = 1;\nif (i == 0) result = cells[0];"),
    "both-write": (128, "if (i % 64 == 0) result = i + 1;"),
    "atomic-after-store": (128, "if (i == 0) result = 0; if (i == 127) atomicAdd(result, 1);"),
    "unfenced": (128, LAST_TO_ARRIVE.replace("FENCE", "")),
    "fenced": (128, LAST_TO_ARRIVE.replace("FENCE", "memoryBarrierShared();")),
    "ordered": (128, "if (i == 0) cells[0] = 1; barrier(); if (i == 127) result = cells[0];"),
    "own-bytes": (128, "bytes[i % 32 * 4 + i / 32] = uint8_t(i); barrier(); result = bytes[1];"),
    "reads-past-array": (128, "counter = 1; bytes[i] = uint8_t(1); if (i < 32) result = cells[128 + i];"),
    "returns-early": (16, "if (i > 3) return; barrier(); result = 1;"),
    "big-memory": (256, "huge[i] = i; barrier(); result = huge[1];"),
    "big-group": ("1024, local_size_y = 2", "result = 1;"),
    "writes-past-array": (128, "cells[i + 1] = 1; barrier(); result = cells[1];"),
    "odd-matrix": (32, LOAD_AND_STORE.replace("8, 8,", "16, 8,")),
    "two-products-8": (8, TWO_PRODUCTS),
    "two-products-64": (64, TWO_PRODUCTS),
    "past-buffer": (1, "atomicAdd(result, 5); memoryBarrierBuffer(); result = past[i + 3] + 1;"),
    "races-below-32": (32, "cells[i] = i; if (i == 31) result = subgroupAdd(cells[0]);"),
    "skips-barrier": (
        128,
        "if (i < 64) { barrier(); atomicAdd(result, 1); barrier(); atomicAdd(result, 10); }",
    ),
    "keeps-barrier": (
        128,
        "for (uint n = 0; n < 3; n++) { if (i < 64) result = subgroupAdd(1); barrier(); }",
    ),
}
# t SHADER [SIZE...] requires each size in turn. 0 is the least size. `record` submits nothing, `empty` and
# `many` change the number of workgroups, and `invalid` breaks a rule of Vulkan.
PROGRAM = """
#include <cstdio>
#include <cstdlib>
#include <vulkan/vulkan.h>
VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *asked, void *, VkDevice *made) {
    VkDeviceCreateInfo info = *asked;
    VkPhysicalDeviceRobustness2FeaturesEXT zeroes{
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT, const_cast<void *>(info.pNext), VK_TRUE};
    if (std::getenv("NOT_ROBUST"))
        static_cast<VkPhysicalDeviceFeatures2 *>(zeroes.pNext)->features.robustBufferAccess = VK_FALSE;
    if (std::getenv("ROBUSTNESS_2")) info.pNext = &zeroes;
    return vkCreateDevice(physical, &info, nullptr, made);
}
#define vkCreateDevice create_device
#include "compute.hpp"
int main(int count, char **arguments) {
    compute::Device device;
    std::vector<std::string> sizes(arguments + 2, arguments + count);
    for (std::string size : sizes.empty() ? std::vector<std::string>{""} : sizes) {
        compute::Buffer result(device, std::vector<uint32_t>(size == "empty" ? 3 : 1));
        uint32_t required = size == "0" ? device.least_size : std::atoi(size.c_str());
        compute::Pipeline pipeline(device, {arguments[1], {}, required}, {&result});
        compute::Commands commands(device);
        pipeline.bind(commands.handle);
        if (size == "empty") vkCmdDispatchIndirect(commands.handle, result.handle, 0);
        else commands.dispatch(pipeline, size == "many" ? 65536 : 1);
        if (size == "invalid") vkCmdFillBuffer(commands.handle, result.handle, 0, 4, 32);
        commands.end();
        if (size != "record") commands.submit_and_wait();
        std::printf("claims %u, ran %u\\n", device.default_size, result.read<uint32_t>()[0]);
    }
}
"""
STOCK = 'setup = "apt-get install -y --no-install-recommends mesa-vulkan-drivers"'
VALIDATION = 'setup = "apt-get install -y --no-install-recommends vulkan-validationlayers"'
VALIDATED = f'{VALIDATION}, env.VK_INSTANCE_LAYERS = "VK_LAYER_KHRONOS_validation"'
MATRIX = f"""
axes.wave = [2, 4, 8, 32, 64, 128, "8..32"]

[defaults]
over = "wave"
only = "wave=32"
inputs = ["*.comp", "*.cpp", "*.hpp"]
apt = ["g++", "glslang-tools", "libvulkan-dev", "make"]
build = '''
g++ -std=c++20 t.cpp -o t -lvulkan
for f in *.comp; do glslang -g --target-env vulkan1.3 $f -o ${{f%.comp}}.spv; done
'''
run = "./t sum.spv"
must_run = []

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
empty = {{ witness = "dispatches", run = "./t plain.spv empty" }}
robust.witness = []
robust.run = "for v in USUAL ROBUSTNESS_2 NOT_ROBUST; do env $v=1 ./t past-buffer.spv; done"
two-products = {{ witness = [], only = ["wave=8", "wave=64"], run = "./t two-products-$MATRIX_WAVE.spv" }}
racy.run = "for s in first-writes last-writes both-write atomic-after-store unfenced; do ./t $s.spv; done"
orderly.run = "for s in sum ordered fenced own-bytes reads-past-array; do ./t $s.spv; done"
returns-early.run = "./t returns-early.spv"
excused = {{ checks = "!races in first-*", run = "./t sum.spv; ./t first-writes.spv" }}
too-much.run = '''
for s in big-memory big-group writes-past-array odd-matrix; do ./t $s.spv; done; ./t past-buffer.spv many'''
valid = {{ {VALIDATED} }}
invalid = {{ {VALIDATED}, run = "./t sum.spv invalid >/dev/null" }}
invalid-first = {{ {VALIDATION}, run = "VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation ./t sum.spv invalid" }}
any-size = {{ only = "wave=8..32", run = "mkdir new; ./t sum.spv; ./t lane.spv 32" }}
only-32 = {{ only = "wave=8..32", run = "./t sum.spv | grep 'ran 32'" }}
races-below-32 = {{ only = "wave=8..32", run = "./t sum.spv; ./t races-below-32.spv" }}
by-size = {{ only = ["wave=32", "wave=64"], must_run = "by-size.spv", run = "./t by-size.spv" }}
mostly-dead = {{ must_run = ["mostly-dead.spv", "dead.spv"], run = "./t mostly-dead.spv" }}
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
        ("orderly-32", "passed", ""),
        ("excused-32", "passed", ""),
        ("valid-32", "passed", ""),
        ("any-size-8..32", "passed", ""),
        ("only-32-8..32", "failed", "with the pipelines that allow any size at 16, run exited with status 1"),
        ("races-below-32-8..32", "failed", "races check tripped: races-below-32.spv at size 16"),
        ("barriers-32", "failed", "skips-barrier.spv at size 32: only 64 of a workgroup's 128"),
        ("returns-early-32", "failed", "only 4 of a workgroup's 16 invocations"),
        ("invalid-32", "failed", "limits check tripped: VUID-vkCmdFillBuffer"),
        ("invalid-first-32", "failed", "limits check tripped: VUID-vkCmdFillBuffer"),
        ("empty-32", "unproven", "no compute dispatch"),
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


def trips(ran, slug):
    """Shader -> its trip."""
    (evidence,) = ran.record(slug)["evidence"]
    return {trip["function"].removesuffix(".spv"): trip for trip in evidence.get("trips", ())}


def test_subgroups_finish_when_others_skip_a_barrier_and_only_that_shader_trips(ran):
    assert results(ran, "barriers-32") == [32, 64 * 11]
    assert list(trips(ran, "barriers-32")) == ["skips-barrier"]


def test_a_race_trips_whichever_subgroup_writes_first_and_both_lines_are_named(ran):
    found = trips(ran, "racy-32")
    assert found.keys() == {"first-writes", "last-writes", "both-write", "atomic-after-store", "unfenced"}
    assert {trip["check"] for trip in found.values()} == {"races"}
    assert found["first-writes"]["source"] == f"first-writes.comp:{LINE + 1} and first-writes.comp:{LINE}"
    assert found["last-writes"]["source"] == f"last-writes.comp:{LINE} and last-writes.comp:{LINE + 1}"
    assert found["last-writes"]["test"] == "./t last-writes.spv"


def test_each_limit_that_is_exceeded_is_named(ran):
    found = trips(ran, "too-much-32")
    assert {trip["check"] for trip in found.values()} == {"limits"}
    for shader, words in {
        "big-memory": "maxComputeSharedMemorySize is 32768",
        "big-group": "maxComputeWorkGroupInvocations is 1024",
        "writes-past-array": "past the end of an array",
        "odd-matrix": "16x8",
        "past-buffer": "65536 workgroups",
    }.items():
        assert words in found[shader]["problem"]


def test_a_robust_read_past_a_buffer_gives_zero_only_where_vulkan_promises_it(ran):
    assert results(ran, "robust-32") == [5 + 1, 0 + 1, 0xDEADBEEF + 1]
    assert results(ran, "orderly-32")[-1] == 0xDEADBEEF


def test_a_large_product_leaves_its_operand_as_it_was(ran):
    assert results(ran, "two-products-8") == results(ran, "two-products-64") == [2 * (16 * 2 * 3 + 5)]


def test_a_pipeline_that_allows_any_size_runs_at_each_and_the_others_count_once(ran):
    assert "claims 32, ran 8" in ran.log("any-size-8..32")
    counts = ran.record("any-size-8..32")["evidence"][0]["counts"]
    assert [counts[f"dispatches at size {size}"] for size in (8, 16, 32)] == [1, 1, 2]


def test_the_lines_that_never_ran_are_listed_and_too_few_block_the_gate(ran):
    listed = json.loads(ran.call("coverage", "mostly-dead", "by-size", "--json", expect=0))
    not_run = {unit["function"]: unit["not_run"] for unit in listed if unit["ran_in"]}
    assert not_run == {"mostly-dead.spv": [f"mostly-dead.comp:{LINE + 1}"], "by-size.spv": []}
    assert f"by-size.comp:{LINE} never ran" in ran.record("by-size-32")["evidence"][0]["notes"][0]
    ran.call("coverage", "mostly-dead", "--lcov", "shaders.info", expect=0)
    assert f"DA:{LINE},1\nDA:{LINE + 1},0\n" in (ran.root / "shaders.info").read_text()
    said = ran.call("gate", expect=1)
    assert re.search(r"mostly-dead: uncovered: .* dead.spv, mostly-dead.spv", said)
    assert "mostly-dead.spv (only 33%" in said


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
