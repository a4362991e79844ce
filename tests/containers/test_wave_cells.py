"""Wave cells whose program exits 0, and what the evidence makes of each."""

import shutil

import pytest

from tests.support import REPOSITORY

SHADER = """
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Out { uint lanes; };
void main() { lanes = LANES; }
"""
PROGRAM = """
#include <cstdio>
#include "compute.hpp"
int main(int count, char **arguments) {
    compute::Device device;
    compute::Buffer lanes(device, std::vector<uint32_t>{0});
    compute::Pipeline pipeline(device, {arguments[1]}, {&lanes});
    compute::Commands commands(device);
    commands.dispatch(pipeline);
    commands.end();
    if (count < 3) commands.submit_and_wait();
    std::printf("claims %u, ran %u\\n", device.default_size, lanes.read<uint32_t>()[0]);
}
"""
STOCK = 'setup = "apt-get install -y --no-install-recommends mesa-vulkan-drivers"'
MATRIX = f"""
axes.wave = [4, 8, 32, 128]

[defaults]
over = "wave"
only = "wave=32"
apt = ["g++", "glslang-tools", "libvulkan-dev", "make"]
build = '''
g++ -std=c++20 t.cpp -o t -lvulkan
glslang --target-env vulkan1.3 '-DLANES=subgroupAdd(1)' t.comp -o sum.spv
glslang --target-env vulkan1.3 -DLANES=1 t.comp -o plain.spv
'''
run = "./t sum.spv"

[suite]
honest = {{ only = ["wave=32", "wave=128"], run = "./t sum.spv; ./t sum.spv" }}
plain.run = "./t plain.spv"
unsubmitted.run = "./t sum.spv only-record"
own-width.run = "LP_NATIVE_VECTOR_WIDTH=256 ./t sum.spv"
unasked = {{ witness = [], run = "LP_NATIVE_VECTOR_WIDTH=256 ./t sum.spv" }}
cleared.run = "env -u VK_ADD_LAYER_PATH ./t sum.spv"
own-layers = {{ env.VK_LAYER_PATH = "/sdk", run = "VK_INSTANCE_LAYERS= ./t sum.spv" }}
matrix = {{ only = ["wave=4", "wave=32"], witness = "cooperative_matrix" }}
stock = {{ {STOCK}, run = "VK_DRIVER_FILES=$(ls /usr/share/vulkan/icd.d/lvp*) ./t sum.spv" }}
named = {{ {STOCK}, only = ["wave=8", "wave=32"], device = "pipe (LLVM", env.LP_NATIVE_VECTOR_WIDTH = "256" }}
liar = {{ {STOCK}, device = "pipe (LLVM", env.LP_NATIVE_VECTOR_WIDTH = "1024" }}
absent.device = "no such card"
"""


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    shutil.copy(REPOSITORY / "examples/wave-linalg/compute.hpp", project.root)
    project.write("t.comp", SHADER)
    project.write("t.cpp", PROGRAM)
    project.matrix(MATRIX)
    project.run(expect=1)
    return project


@pytest.mark.parametrize(
    ("slug", "verdict", "words"),
    [
        ("honest-32", "passed", ""),
        ("named-8", "passed", ""),
        ("own-layers-32", "passed", ""),
        ("unasked-32", "unproven", "1 dispatches at size 8"),
        ("plain-32", "unproven", "none of its 1 dispatches had subgroup"),
        ("unsubmitted-32", "unproven", "no compute dispatch was submitted"),
        ("own-width-32", "unproven", "1 dispatches at size 8"),
        ("cleared-32", "unproven", "no compute dispatch"),
        ("matrix-32", "unproven", "sought cooperative_matrix"),
        ("stock-32", "unproven", "at size 32 on llvmpipe"),
        ("matrix-4", "unavailable", "no cooperative matrix at subgroup size 4"),
        ("honest-128", "unavailable", "it has 4, 8, 16, 32, 64"),
        ("named-32", "unavailable", "has 8"),
        ("liar-32", "unavailable", "claims 32 lanes, and the probe measured 16"),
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
    assert "skipped: the software driver has no subgroup size 128" in ran.nox(
        "-s", "wave(128)", "--no-error-on-missing-interpreters"
    )
