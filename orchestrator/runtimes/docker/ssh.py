"""Reach a container engine at an `ssh://` address as the docker command does, with the user's own ssh.

The SDK's transport needs paramiko, which would then load at every start. So this offers the SDK a local
socket, and joins each connection to `docker system dial-stdio` on the other machine.
"""

from __future__ import annotations

import atexit
import shutil
import socket
import subprocess
import tempfile
import threading
from pathlib import Path
from urllib.parse import urlsplit

from orchestrator.errors import BrokenError


class Tunnel:
    def __init__(self, address: str) -> None:
        self._command = _ssh_command(address)
        folder = Path(tempfile.mkdtemp(prefix="proofmatrix-ssh-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        self._messages = folder / "ssh.txt"
        self._messages.touch()
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(str(folder / "engine.sock"))
        self._listener.listen(64)
        self.local_address = f"unix://{folder / 'engine.sock'}"
        threading.Thread(target=self._serve, daemon=True).start()

    @property
    def last_message(self) -> str:
        """Return the last line that ssh printed, which says why a connection failed."""
        return self._messages.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]

    def _serve(self) -> None:
        while True:
            connection, _ = self._listener.accept()
            with connection, self._messages.open("ab") as messages:
                ends = {
                    "stdin": connection.fileno(),
                    "stdout": connection.fileno(),
                    "stderr": messages.fileno(),
                }
                # In its own session ssh survives Ctrl-C, so that the run can still remove its containers.
                ssh = subprocess.Popen(self._command, start_new_session=True, **ends)  # type: ignore[call-overload]
            threading.Thread(target=ssh.wait, daemon=True).start()


def _ssh_command(address: str) -> list[str]:
    if not shutil.which("ssh"):
        raise BrokenError(
            f"{address} needs the ssh command, which is not on PATH", "install OpenSSH's client"
        )
    url = urlsplit(address)
    destination = f"ssh://{url.netloc}"
    remote_socket = [f"--host=unix://{url.path}"] if url.path.strip("/") else []
    return [
        "ssh",
        "-T",
        "-o",
        "ConnectTimeout=30",
        "--",
        destination,
        "docker",
        *remote_socket,
        "system",
        "dial-stdio",
    ]
