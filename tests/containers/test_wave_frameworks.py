"""Frameworks from PyPI, unmodified and with nothing in the matrix to help them."""

import shutil
from pathlib import Path

import pytest

MATRIX = """
axes.wave = [32]

[defaults]
over = "wave"
apt = ["libatomic1", "libgomp1", "libvulkan1", "libx11-6", "python3-pip"]
# ncnn's other dependencies serve only its model zoo.
setup = '''
pip install --break-system-packages --no-compile slangpy==0.43.1 wgpu==0.33.0 numpy
pip install --break-system-packages --no-compile --no-deps ncnn==1.0.20261020
'''

[suite]
slang = { run = "python3 with_slang.py", witness = "upper_lanes in count_lanes" }
ncnn.run = "python3 with_ncnn.py"
ncnn-alone.run = "VK_DRIVER_FILES=$VK_DRIVER_FILES/icd.json python3 with_ncnn.py"
fragments = { run = "python3 draw_with_wgpu.py", witness = [] }
"""


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    project = shared_docker_project
    shutil.copytree(Path(__file__).with_name("wave_frameworks"), project.root, dirs_exist_ok=True)
    project.matrix(MATRIX)
    project.run(expect=1)
    return project


@pytest.mark.parametrize("slug", ["slang-32", "ncnn-32", "fragments-32"])
def test_it_passes(ran, slug):
    assert ran.verdict(slug) == ("passed", ""), ran.log(slug)


def test_a_program_that_opens_the_driver_itself_is_named(ran):
    verdict, reason = ran.verdict("ncnn-alone-32")
    assert verdict == "unproven"
    assert reason.startswith(
        "the command exited with 0, but python3 used the driver without proofmatrix's Vulkan layer"
    )
