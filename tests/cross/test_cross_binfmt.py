"""A host that runs Arm programs by itself must not take any from the launcher."""

import io
import struct
import subprocess
import tarfile

import pytest

from orchestrator.axes.tier.constants import FOREIGN_TOOL
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress

#: SDOT, and then exit(7).
CODE = bytes.fromhex("2094824e e00080d2 a80b80d2 010000d4")
HEADERS = (
    b"\x7fELF\2\1\1".ljust(16, b"\0")
    + struct.pack("<HHIQQQIHHHHHH", 2, 183, 1, 0x400078, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    + struct.pack("<IIQQQQQQ", 1, 5, 0, 0x400000, 0x400000, 136, 136, 4096)
)
# The rule lives in a user namespace of the test's own, so the machine's table is not touched.
UNSHARED = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
MOUNT = "mount -t binfmt_misc none rules"
SCRIPT = rf"""{MOUNT} && printf %s ':arm:M:18:\xb7\x00::/bin/echo:' >rules/register
./program
qemu/launch -neoverse-n1 -omix mix.txt -- sh -c './program; echo "status $?"'
"""


def test_a_binfmt_misc_rule_never_gets_the_program(engine, tmp_path):
    (tmp_path / "rules").mkdir()
    if subprocess.run([*UNSHARED, MOUNT], cwd=tmp_path, capture_output=True, check=False).returncode:
        pytest.skip("this optional test needs a private binfmt_misc, which Linux has since 6.7")
    holder = engine.containers.create(
        open_runtime("docker").build_tool(FOREIGN_TOOL, "linux/amd64", Progress()), "none"
    )
    try:
        chunks, _ = holder.get_archive(FOREIGN_TOOL.folder)
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
            archive.extractall(tmp_path, filter="data")
    finally:
        holder.remove()
    (tmp_path / "program").write_bytes(HEADERS + CODE)
    (tmp_path / "program").chmod(0o755)
    assert subprocess.check_output([*UNSHARED, SCRIPT], cwd=tmp_path, text=True) == "./program\nstatus 7\n"
    assert ["SDOT", "1"] in map(str.split, (tmp_path / "mix.txt").read_text().splitlines())
