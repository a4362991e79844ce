"""A second container engine, for tests that need a bare one or would harm the shared one."""

import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import docker

from tests.needs import lacking, require_root
from tests.support import wait_for

BASE = "debian:trixie-slim"


class OwnEngine:
    def __init__(self, folder):
        self.folder, self.host = folder, f"unix://{folder}/d.sock"
        (folder / "daemon.json").write_text("{}")

    def start(self):
        at = self.folder
        places = [
            f"--data-root={at}/data",
            f"--exec-root={at}/x",
            f"--pidfile={at}/pid",
            f"--host={self.host}",
        ]
        no_network = ["--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"]
        self.process = subprocess.Popen(
            ["dockerd", f"--config-file={at}/daemon.json", "--shutdown-timeout=1", *places, *no_network],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.client = wait_for(self._answering)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        self.process.wait()

    def _answering(self):
        assert self.process.poll() is None, "the engine did not start"
        try:
            return docker.DockerClient(self.host)
        except docker.errors.DockerException:
            return None


@contextmanager
def engine_with_only_the_base(shared_engine):
    require_root("an engine of the test's own")
    if not shutil.which("dockerd"):
        lacking("an engine of the test's own needs dockerd")
    # Not below tmp_path: a socket's path must be short.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        own = OwnEngine(Path(folder))
        own.start()
        try:
            own.client.images.load(shared_engine.api.get_image(BASE))
            yield own
        finally:
            own.stop()
