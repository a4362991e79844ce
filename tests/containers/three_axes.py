"""A project with the smallest honest cell of each built-in axis."""

import base64
import shutil

from tests.support import REPOSITORY

TIER, WAVE, TOSA = "kernel-spr", "sum-32", "models-1.0+INT"

_KERNEL = 'int main(void) { __asm__ volatile("vpdpbusd %zmm0, %zmm1, %zmm2"); }'
_SHADER = """
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Out { uint lanes; };
void main() { lanes = subgroupAdd(1); }
"""
_DISPATCH = """
#include "compute.hpp"
int main() {
    compute::Device device;
    compute::Buffer lanes(device, std::vector<uint32_t>{0});
    compute::Pipeline pipeline(device, {"sum.spv"}, {&lanes});
    compute::Commands commands(device);
    commands.dispatch(pipeline);
    commands.end();
    commands.submit_and_wait();
    return lanes.read<uint32_t>()[0] != 32;
}
"""
_MATRIX = """
axes = { tier = ["spr"], wave = [32], tosa = ["1.0+INT"] }
suite.kernel = { over = "tier", run = "./kernel", witness = "VPDPBUSD" }
suite.models = { over = "tosa", models = "models/*.mlir" }

[suite.sum]
over = "wave"
"""
_WAVE_FOR_REAL = """
apt = ["g++", "glslang-tools", "libvulkan-dev", "make"]
build = "g++ -std=c++20 sum.cpp -o sum -lvulkan && glslang --target-env vulkan1.3 sum.comp -o sum.spv"
run = "./sum"
"""


def compile_kernel(engine, image):
    """Static, so that a base needs no C library for it. Its symbols tell the gate which code is not ours."""
    command = ["sh", "-c", 'echo "$0" | gcc -static -x c - -o /tmp/k && base64 -w4000 /tmp/k', _KERNEL]
    return base64.b64decode(engine.containers.run(image, command, remove=True))


def write_cells(project, kernel, base=None, more_suites=""):
    """On a base other than the default, the wave cell installs nothing and dispatches nothing."""
    project.write("kernel", "", mode=0o755).write_bytes(kernel)
    project.write("models/int8.mlir", (REPOSITORY / "examples/tosa/int8.mlir").read_text())
    project.write("sum.comp", _SHADER)
    project.write("sum.cpp", _DISPATCH)
    shutil.copy(REPOSITORY / "examples/wave-linalg/compute.hpp", project.root)
    rest = f'run = "true"\n[defaults]\nimage = "{base}"' if base else _WAVE_FOR_REAL
    project.matrix(more_suites + _MATRIX + rest)
