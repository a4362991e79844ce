"""Run shell scripts in a container, and read what a launch left there."""

import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from orchestrator.model import Image, Tool
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress
from tests.support import pack

EMULATORS = ("translator", "bochs")
PROGRAMS = Path(__file__).parent / "programs"
NOBODY = "65534:65534"

# The fields of code.tsv, read here on their own so that these tests do not lean on the product's reader.
FIELDS = {
    "file": "id path kept debug",
    "test": "id name",
    "name": "file address size name",
    "total": "file mnemonic sets count",
    "site": "file offset mnemonic sets count process test",
    "crash": "process signal file offset bytes mnemonic address alignment program parent cause",
}


@contextmanager
def started(engine, packages, emulators, setup=None):
    """Start an unprivileged and offline container, with 1 MiB of disk at /small."""
    tools = tuple(Tool(name=name) for name in emulators)
    image = Image(
        base="debian:trixie-slim", apt=tuple(packages), setup=setup, tools=tools, platform="linux/amd64"
    )
    made = engine.containers.run(
        open_runtime("docker").build_image(image, Progress()),
        ["sleep", "3600"],
        detach=True,
        init=True,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        network_mode="none",
        tmpfs={"/small": "size=1m,mode=1777"},
    )
    try:
        yield made
    finally:
        made.remove(force=True)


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
        """Return the text of a file that the script left, or None."""
        status, content = self.container.exec_run(["cat", name], workdir=self.folder, user=self.user)
        return None if status else content.decode()

    def counts(self, name="mix.txt"):
        text = self.file(name)
        assert text, self.stderr
        rows = (line.split() for line in text.splitlines() if line and not line.startswith("#"))
        return {key: int(count) for key, count in rows}

    def rows(self, kind):
        """Return the rows of one kind in code.tsv, with a path, a command or a name in place of each id."""
        table = [line.split("\t") for line in self.file("code.tsv").splitlines()]
        assert table[-1] == ["end", "exact"]
        table = [[*row, ""][:12] if row[0] == "crash" else row for row in table]  # The cause is optional.
        meanings = {(row[0], row[1]): " ".join(row[2:]) for row in table if row[0] in ("process", "test")}
        meanings |= {("file", row[1]): row[2] for row in table if row[0] == "file"}
        fields = FIELDS[kind].split()
        return [
            SimpleNamespace(
                **{key: meanings.get((key, value), value) for key, value in zip(fields, row[1:], strict=True)}
            )
            for row in table
            if row[0] == kind
        ]


@dataclass
class Shell:
    container: object
    emulator: str

    def __call__(self, script, files=None, user=NOBODY):
        """Run a script in a new folder. `on CHIP COMMAND...` launches with the counts going to mix.txt."""
        folder = f"/tmp/{uuid.uuid4().hex}"
        self.container.exec_run(["mkdir", "-m", "777", folder])
        if files:
            self.container.put_archive(folder, pack({name: text.encode() for name, text in files.items()}))
        prelude = 'on() { chip=$1; shift; launch "-$chip" -mix -omix mix.txt -- "$@"; }\n'
        status, (stdout, stderr) = self.container.exec_run(
            ["timeout", "600", "sh", "-c", prelude + script],
            workdir=folder,
            user=user,
            demux=True,
            environment={
                "PATH": f"/opt/proofmatrix/{self.emulator}:/usr/local/bin:/usr/bin:/bin",
                "HOME": folder,
            },
        )
        return Run(self.container, folder, user, status, stdout or b"", stderr or b"")
