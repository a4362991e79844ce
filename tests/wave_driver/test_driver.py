import json
import re

import pytest

from orchestrator.model import Image, Tool
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress
from tests.wave_driver.model import DEVICES
from tests.wave_driver.suite import JOBS, faults, run_suite


@pytest.fixture(scope="module")
def files(engine):
    image = Image(
        base="debian:trixie-slim",
        apt=("g++", "glslang-tools", "libvulkan-dev", "make"),
        tools=(Tool(name="vulkan"),),
    )
    return run_suite(engine, open_runtime("docker").build_image(image, Progress()))


@pytest.mark.parametrize("job", JOBS, ids=lambda job: "{.name}-of{}..{}-wave{}-workgroup{}".format(*job))
def test_shader_agrees_with_the_oracle(files, job):
    assert faults(files, *job) == []


@pytest.mark.parametrize(("least", "greatest"), [*DEVICES, (4, 8), (64, 128)])
def test_device_claims_what_it_runs(files, least, greatest):
    device = json.loads(files[f"device-{least}-{greatest}"])
    has_matrices = least >= 8 and greatest <= 64
    assert "proofmatrix" in device.pop("info").split()
    assert device == {
        "sizes": [least, greatest, greatest],
        "fragment": True,
        "shapes": 8 if has_matrices else 0,
        "VK_EXT_subgroup_size_control": True,
        "VK_KHR_cooperative_matrix": has_matrices,
        "VK_NV_cooperative_matrix2": least == greatest == 8,
    }


@pytest.mark.parametrize("lanes", [2, 12, 256])
def test_other_sizes_have_no_device(files, lanes):
    said = files[f"device-{lanes}-{lanes}"].decode()
    assert "LP_NATIVE_VECTOR_WIDTH must be 128, 256, 512, 1024, 2048 or 4096" in said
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
