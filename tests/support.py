"""A user's project in a temporary folder, driven through the real command and the real nox."""

import io
import json
import os
import socket
import subprocess
import sys
import tarfile
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

from lxml import etree

REPOSITORY = Path(__file__).resolve().parent.parent
NOXFILE = "import orchestrator\n\norchestrator.register_sessions()\n"


class UserProject:
    def __init__(self, root, env):
        self.root = root
        self.env = env
        self.results = root / "matrix-results"
        root.mkdir(parents=True)

    def write(self, name, text, mode=0o644):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        path.chmod(mode)
        return path

    def matrix(self, text):
        return self.write("matrix.toml", text)

    def start(self, *args, module="orchestrator", env=None, cwd=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **options}
        command = [sys.executable, "-m", module, *map(str, args)]
        return subprocess.Popen(command, cwd=cwd or self.root, env={**self.env, **(env or {})}, **options)

    def call(self, *args, expect, **options):
        """The output, once the status is as expected and no traceback was shown."""
        process = self.start(*args, **options)
        output, _ = process.communicate()
        assert process.returncode == expect, output
        assert "Traceback (most recent" not in output.replace("| Traceback", ""), output
        assert "proofmatrix failed unexpectedly" not in output, output
        return output

    def run(self, *args, expect=0, **options):
        return self.call("run", *args, expect=expect, **options)

    def nox(self, *args, expect=0, **options):
        self.write("noxfile.py", NOXFILE)
        return self.call(*args, module="nox", expect=expect, **options)

    def record(self, slug):
        return json.loads((self.results / "cells" / slug / "result.json").read_text())

    def verdict(self, slug):
        record = self.record(slug)
        return record["verdict"], record["reason"]

    def log(self, slug):
        return (self.results / "cells" / slug / "log.txt").read_text()

    def junit(self):
        """Cell id -> its properties in junit.xml."""
        suites = etree.parse(self.results / "junit.xml").getroot()
        return {s.get("name"): {p.get("name"): p.get("value") for p in s.iter("property")} for s in suites}


def clean_environment(**extra):
    ours = ("PROOFMATRIX_RUNTIME", "SDE_PATH", "NOXSESSION", "GITHUB_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(ours)} | extra


def wait_for(condition, seconds=120):
    """Poll, with a limit that only a hang reaches."""
    until = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < until, "waited in vain"
        time.sleep(0.05)
    return found


def report(*cases):
    """A JUnit file from `name` (passed) or `name:child`."""
    parts = (case.partition(":") for case in cases)
    body = "".join(f'<testcase classname="C" name="{n}">{c and f"<{c}/>"}</testcase>' for n, _, c in parts)
    return f"<testsuite>{body}</testsuite>"


def pack(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@contextmanager
def loopback_server(command_for_port):
    """Start a server on a free port of 127.0.0.1, and give the port once it accepts connections."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    with subprocess.Popen(command_for_port(port), **quiet) as server:

        def accepts():
            assert server.poll() is None, "the server did not start"
            with socket.socket() as client:
                return client.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_for(accepts)
            yield port
        finally:
            server.terminate()
