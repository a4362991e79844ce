"""What real dispatchers see on each chip, and the files of /proc and /sys that they read."""

import pytest

from orchestrator.axes.tier import isa
from orchestrator.axes.tier.constants import FOREIGN_TOOL
from orchestrator.axes.tier.cross.building import sysroot
from orchestrator.model import Image
from orchestrator.runtimes import open_runtime
from orchestrator.runtimes.base import Job
from orchestrator.runtimes.execute import Asker
from orchestrator.support.progress import Progress
from tests.cross.conftest import Machine

PACKAGES = ("python3", "cpuinfo", "util-linux", "libopenblas0-serial", "libblis4-serial")
ARCHSPEC = "pip install --quiet --target /opt/archspec archspec==0.2.7"
#: A chip, and its name for OpenBLAS, BLIS, archspec, pytorch/cpuinfo, lscpu and GCC. A dash is no answer.
#: One that does not know a core names a near or a generic one, and none knows a chip with SME and no SVE.
ANSWERS = """
cortex-a53         | cortexa53       | cortexa57 | cortex_a72  | Cortex-A53  | Cortex-A53  | cortex-a53
cortex-a72         | cortexa57       | cortexa57 | cortex_a72  | Cortex-A72  | Cortex-A72  | cortex-a72
cortex-a76         | armv8           | cortexa57 | neoverse_n1 | Cortex-A76  | Cortex-A76  | cortex-a76
neoverse-n1        | neoversen1      | cortexa57 | neoverse_n1 | Neoverse N1 | Neoverse-N1 | neoverse-n1
neoverse-v1        | neoversev1      | cortexa57 | neoverse_v1 | Neoverse V1 | Neoverse-V1 | neoverse-v1
neoverse-n2        | neoversen2      | cortexa57 | neoverse_n2 | Neoverse N2 | Neoverse-N2 | neoverse-n2
neoverse-v2        | neoversev1      | cortexa57 | neoverse_v2 | Neoverse V2 | Neoverse-V2 | neoverse-v2
neoverse-v2+no-sve | neoversen1      | cortexa57 | neoverse_n1 | Neoverse V2 | Neoverse-V2 | neoverse-v2
a64fx              | a64fx           | cortexa57 | a64fx       | unknown     | A64FX       | a64fx
sme2               | armv8           | cortexa57 | aarch64     | unknown     | -           | generic-armv8-a
rv64gc             | riscv64_generic | generic   | riscv64     | unknown     | -           | -
rva23+vlen128      | riscv64_zvl128b | generic   | riscv64     | unknown     | -           | -
rva23+vlen256      | riscv64_zvl256b | generic   | riscv64     | unknown     | -           | -
rva23+vlen512      | riscv64_zvl256b | generic   | riscv64     | unknown     | -           | -
rva23+vlen1024     | riscv64_zvl256b | generic   | riscv64     | unknown     | -           | -
"""


def table(text):
    rows = [[field.strip() for field in line.split("|")] for line in text.strip().splitlines()]
    return {flag: names for flag, *names in rows}


@pytest.fixture(scope="module")
def printed(engine):
    runtime, found = open_runtime("docker"), {}
    # GCC 14 has -mcpu=native only on Arm.
    for name, compiler in {"arm64": ("cpp-14",), "riscv64": ()}.items():
        image = Image(
            base="debian:trixie-slim",
            layers=(sysroot(isa.architectures()[name], PACKAGES + compiler),),
            apt=("python3-pip",),
            setup=ARCHSPEC,
            tools=(FOREIGN_TOOL,),
            platform="linux/amd64",
        )
        job = Job(image=runtime.build_image(image, Progress()), env={}, network=False)
        script = "".join(
            f"echo == {flag}; PYTHONPATH=/opt/archspec $launch -{flag} -- python3 dispatchers.py\n"
            for flag in table(ANSWERS)
            if isa.find_chip(flag).architecture == name
        )
        found |= Machine(Asker(runtime, job), "none").sections(script)
    return found


def test_every_chip_is_asked_about():
    for name in ("arm64", "riscv64"):
        assert {isa.find_chip(flag).flag for flag in isa.architectures()[name].chips()} <= table(
            ANSWERS
        ).keys()


@pytest.mark.parametrize("flag", table(ANSWERS))
def test_each_dispatcher_recognises_the_chip(printed, flag):
    assert [name.strip() for name in printed[flag].split("|")] == table(ANSWERS)[flag]
