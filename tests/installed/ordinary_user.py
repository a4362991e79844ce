"""Someone who is not root, with a home of their own and a way to the engine that only they can take."""

import os
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.needs import install, lacking
from tests.support import REPOSITORY, clean_environment

# With no account, as in many CI containers; and not `nobody`, whom cells run as.
_ID = 54321
_NEW_ENOUGH = "import sys, venv; sys.exit(sys.version_info < (3, 11))"


def source_files(*folders):
    """What a commit of the working tree would hold."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *folders]
    names = subprocess.check_output(command, cwd=REPOSITORY, text=True).split("\0")
    return [name for name in names if (REPOSITORY / name).is_file()]


class User:
    def __init__(self, home):
        self.home = home
        self.identity = {"user": _ID, "group": _ID, "extra_groups": []} if os.geteuid() == 0 else {}
        ours = ("XDG_", "PYTHON", "PROOFMATRIX_", "VIRTUAL_ENV", "GIT_")
        self.env = {name: value for name, value in clean_environment().items() if not name.startswith(ours)}
        self.env |= {"HOME": str(home), "PATH": os.defpath}

    def give(self, path):
        if self.identity:
            subprocess.run(["chown", "-R", f"{_ID}:{_ID}", path], check=True)

    def call(self, *command, cwd=None, expect=0, **env):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, **self.identity}
        done = subprocess.run(command, cwd=cwd or self.home, env=self.env | env, **options)
        assert done.returncode == expect, done.stdout
        return done.stdout

    def python(self):
        """Ours may lie in root's home."""
        if not self._pythons() and self.identity:
            install("python3")
        return (self._pythons() or lacking("an ordinary user has no Python 3.11 or newer"))[0]

    def _pythons(self):
        return [path for path in (os.path.realpath(sys.executable), "/usr/bin/python3") if self._runs(path)]

    def _runs(self, python):
        with suppress(OSError):
            return subprocess.run([python, "-I", "-c", _NEW_ENOUGH], cwd="/", **self.identity).returncode == 0
        return False


@contextmanager
def ordinary_user(engine):
    with ExitStack() as stack:
        # Not below tmp_path, which only its owner may enter.
        user = User(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="a user "))))
        if user.identity and (
            theirs := getattr(engine.api.get_adapter(engine.api.base_url), "socket_path", "")
        ):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="relay-"))
            stack.enter_context(_relay(f"{folder}/engine.sock", theirs))
            user.give(folder)
            user.env["DOCKER_HOST"] = f"unix://{folder}/engine.sock"
        user.give(user.home)
        yield user


@contextmanager
def _relay(ours, theirs):
    def join(client, *_):
        with socket.socket(socket.AF_UNIX) as engine:
            engine.connect(theirs)
            threading.Thread(target=_copy, args=(client, engine), daemon=True).start()
            _copy(engine, client)

    with socketserver.ThreadingUnixStreamServer(ours, join) as server:
        server.daemon_threads = True
        server.socket.listen(64)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
