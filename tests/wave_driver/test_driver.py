import json
import re

import pytest

from orchestrator.model import Image, Tool
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress
from tests.wave_driver.model import SIZES
from tests.wave_driver.suite import JOBS, faults, run_suite


@pytest.fixture(scope="module")
def files(engine):
    image = Image(
        base="debian:trixie-slim",
        apt=("g++", "glslang-tools", "libvulkan-dev", "make"),
        tools=(Tool(name="vulkan"),),
    )
    return run_suite(engine, open_runtime("docker").build_image(image, Progress()))


@pytest.mark.parametrize("job", JOBS, ids=lambda job: f"{job[0].name}-wave{job[1]}-workgroup{job[2]}")
def test_shader_agrees_with_the_oracle(files, job):
    assert faults(files, *job) == []


@pytest.mark.parametrize("lanes", SIZES)
def test_device_claims_what_it_runs(files, lanes):
    device = json.loads(files[f"device-{lanes}"])
    assert "proofmatrix" in device.pop("info").split()
    assert device == {
        "sizes": [lanes] * 3,
        "fragment": lanes <= 16,
        "shapes": 4 if lanes >= 8 else 0,
        "VK_EXT_subgroup_size_control": True,
        "VK_KHR_cooperative_matrix": lanes >= 8,
        "VK_NV_cooperative_matrix2": lanes == 8,
    }


@pytest.mark.parametrize("lanes", [2, 12, 128])
def test_other_sizes_have_no_device(files, lanes):
    said = files[f"device-{lanes}"].decode()
    assert "LP_NATIVE_VECTOR_WIDTH must be 128, 256, 512, 1024 or 2048" in said
    assert "there is no Vulkan device" in said


def test_shaders_ran_with_no_help_from_the_programs_libraries(files):
    libraries = set(re.findall(r"(lib\S+)\.so\S* =>", files["program-libraries"].decode()))
    assert libraries == {"libvulkan", "libc"}


def test_driver_needs_only_glibc(files):
    linkage = files["driver-linkage"].decode()
    needed = set(re.findall(r"\(NEEDED\).*\[(lib\S+)\.so", linkage))
    assert needed == {"libc", "libm"}
    assert max(map(int, re.findall(r"@GLIBC_2\.(\d+)", linkage))) <= 38


def test_driver_exports_nothing_that_could_clash(files):
    defined = re.findall(r"(?:GLOBAL|WEAK|UNIQUE) +\w+ +\d+ (\S+)", files["driver-linkage"].decode())
    assert "vk_icdGetInstanceProcAddr" in defined
    assert [name for name in defined if not name.startswith("vk_icd")] == []
