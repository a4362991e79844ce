"""Running every conformance shader in one container."""

import io
import struct
import tarfile
from pathlib import Path

from tests.support import REPOSITORY, pack
from tests.wave_driver.checks import SHADERS
from tests.wave_driver.model import DEVICES, GROUPS, WORDS

HERE = Path(__file__).parent
#: A shader, the least and greatest size of the device, the size to require, and the workgroup's size.
JOBS = [
    (shader, least, greatest, lanes, workgroup)
    for shader in SHADERS
    for least, greatest in DEVICES
    for lanes in shader.sizes
    if least <= lanes <= greatest
    # On a range, the other workgroups would only repeat what the devices of one size show.
    for workgroup in (shader.workgroups if least == greatest else shader.workgroups[-1:])
]


def run_suite(engine, image, jobs=JOBS, driver="/opt/proofmatrix/vulkan/icd.json"):
    """The files that suite.sh leaves, by name."""
    container = engine.containers.create(
        image,
        ["sh", "-c", "cd /tmp && sh suite.sh"],
        environment={"VK_DRIVER_FILES": driver, "MESA_SHADER_CACHE_DISABLE": "true"},
        user="65534:65534",
        network_mode="none",
    )
    try:
        container.put_archive("/tmp", pack(_files(jobs)))
        container.start()
        assert container.wait()["StatusCode"] == 0, container.logs().decode()
        chunks, _ = container.get_archive("/tmp/out")
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as out:
            return {
                Path(member.name).name: out.extractfile(member).read() for member in out if member.isfile()
            }
    finally:
        container.remove(force=True)


def _files(jobs):
    harness = REPOSITORY / "examples" / "wave-linalg" / "compute.hpp"
    paths = [harness, HERE / "run.cpp", HERE / "suite.sh", *(HERE / "shaders").iterdir()]
    lines = (f"{s.name} {' '.join(map(str, sizes))} {GROUPS} {len(s.checks)}\n" for s, *sizes in jobs)
    return {
        **{path.name: path.read_bytes() for path in paths},
        **{f"{shader.name}.comp": shader.source().encode() for shader, *_ in jobs},
        "words": struct.pack(f"<{len(WORDS)}I", *WORDS),
        "jobs": "".join(lines).encode(),
    }


def faults(files, shader, least, greatest, lanes, workgroup):
    """What the run logged, or else the first wrong value of each expression."""
    name = f"{shader.name}-{least}-{greatest}-{lanes}-{workgroup}"
    if log := files[f"{name}.log"].decode():
        return [log]
    results = (value for (value,) in struct.iter_unpack("<Q", files[name]))
    wrong = {}
    for got, (me, expression, expected) in zip(results, shader.expected(lanes, workgroup), strict=True):
        if expected not in (None, got) and expression not in wrong:
            wrong[expression] = f"{expression} is {got:#x}, not {expected:#x}, in {me}"
    return list(wrong.values())
