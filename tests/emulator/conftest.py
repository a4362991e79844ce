"""Containers like a cell's, in which tests run the launcher from shell scripts."""

import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import pack

PROGRAMS = Path(__file__).parent / "programs"
NOBODY = "65534:65534"


@dataclass
class Run:
    """A finished script, and the folder in which it ran."""

    container: object
    folder: str
    user: str
    status: int
    stdout: bytes
    stderr: bytes

    def file(self, name):
        """The text of a file that the script left, or None."""
        status, content = self.container.exec_run(["cat", name], workdir=self.folder, user=self.user)
        return None if status else content.decode()

    def counts(self, name="mix.txt"):
        text = self.file(name)
        assert text, self.stderr
        rows = (line.split() for line in text.splitlines() if line and not line.startswith("#"))
        return {key: int(count) for key, count in rows}


@pytest.fixture(scope="module")
def container(engine, bochs_image):
    """Unprivileged and offline, with the launcher and the programs on PATH, and 1 MiB of disk at /small."""
    made = engine.containers.run(
        bochs_image,
        ["sleep", "3600"],
        detach=True,
        init=True,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        network_mode="none",
        tmpfs={"/small": "size=1m,mode=1777"},
        environment={"PATH": "/opt/proofmatrix/bochs:/usr/local/bin:/usr/bin:/bin"},
    )
    try:
        made.put_archive(
            "/usr/local/bin", pack({path.name: path.read_bytes() for path in PROGRAMS.iterdir()})
        )
        compile_all = 'for c in *.c; do gcc -O1 -Wall -Werror -pthread -o "${c%.c}" "$c" || exit; done'
        status, output = made.exec_run(["sh", "-c", compile_all], workdir="/usr/local/bin")
        assert status == 0, output.decode()
        yield made
    finally:
        made.remove(force=True)


@pytest.fixture(scope="module")
def shell(container):
    """Run a script in a new folder. `on CHIP COMMAND...` launches with the counts going to mix.txt."""

    def run(script, files=None, user=NOBODY):
        folder = f"/tmp/{uuid.uuid4().hex}"
        container.exec_run(["mkdir", "-m", "777", folder])
        if files:
            container.put_archive(folder, pack({name: text.encode() for name, text in files.items()}))
        prelude = 'on() { chip=$1; shift; launch "-$chip" -mix -omix mix.txt -- "$@"; }\n'
        command = ["timeout", "300", "sh", "-c", prelude + script]
        status, (stdout, stderr) = container.exec_run(command, workdir=folder, user=user, demux=True)
        return Run(container, folder, user, status, stdout or b"", stderr or b"")

    return run
