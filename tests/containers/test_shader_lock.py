"""Shaders enter `matrix.lock`, which then keeps them running at each size."""

import json
import shutil
import tomllib

from tests.containers.test_wave_cells import PROGRAM, SHADER
from tests.support import REPOSITORY

MATRIX = """
axes.wave = [8, 32]
[suite.s]
over = "wave"
apt = ["g++", "glslang-tools", "libvulkan-dev", "make"]
build = '''
g++ -std=c++20 t.cpp -o t -lvulkan
for f in *.comp; do glslang --target-env vulkan1.3 $f -o ${f%.comp}.spv; done
'''
run = "./t add.spv; ./t max.spv"
"""


def test_a_shader_that_stops_running_at_one_size_is_lost(docker_project):
    project = docker_project
    shutil.copy(REPOSITORY / "examples/wave-linalg/compute.hpp", project.root)
    project.write("t.cpp", PROGRAM)
    for name in ("Add", "Max", "Min"):
        body = f"cells[i] = subgroup{name}(i);"
        project.write(f"{name.lower()}.comp", SHADER.replace("GROUP", "128").replace("BODY", body))
    project.matrix(MATRIX)
    project.run()
    project.call("learn", expect=0)
    assert json.loads(project.call("gate", "--json", expect=1))["uncovered"] == {"s": ["min.spv"]}
    project.call("learn", "--accept", expect=0)
    (locked,) = tomllib.loads((project.root / "matrix.lock").read_text())["s"].values()
    assert locked == {"add.spv": ["8", "32"], "max.spv": ["8", "32"], "min.spv": []}
    project.call("gate", expect=0)

    project.matrix(MATRIX.replace("./t max", "[ $MATRIX_WAVE = 8 ] || ./t max"))
    project.run()
    (blocker,) = json.loads(project.call("gate", "--json", expect=1))["blockers"]
    assert (blocker["kind"], "max.spv no longer runs on 8" in blocker["reason"]) == ("lost", True)
