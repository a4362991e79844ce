"""Podman's Docker-compatible socket, with storage and settings of its own."""

import os
import resource
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import docker

from tests.needs import require_program, require_root
from tests.support import wait_for

# Podman's default limits are above those of a machine that is itself a container, which may not raise them.
_SETTINGS = """
[containers]
default_ulimits = ["nofile={files}:{files}", "nproc={processes}:{processes}"]

[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
tmp_dir = "{folder}/tmp"
lock_type = "file"

[network]
network_config_dir = "{folder}/networks"
"""


def _limit(kind):
    soft, _ = resource.getrlimit(kind)
    return 4096 if soft == resource.RLIM_INFINITY else min(soft, 4096)


@contextmanager
def private_podman(**variables):
    """Gives the value of DOCKER_HOST."""
    require_root("a private Podman")
    program = require_program("podman", "podman")
    # Not below tmp_path: a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="podman-") as name:
        folder, host = Path(name), f"unix://{name}/p.sock"
        files, processes = map(_limit, (resource.RLIMIT_NOFILE, resource.RLIMIT_NPROC))
        settings = folder / "containers.conf"
        settings.write_text(_SETTINGS.format(folder=folder, files=files, processes=processes))
        podman = [program, f"--root={folder}/root", f"--runroot={folder}/run"]
        options = {"env": os.environ | variables | {"CONTAINERS_CONF": str(settings)}, "cwd": folder}
        # A bridge would change this machine's interfaces and firewall. With none, we use the host's network.
        unused = ["--driver=macvlan", "--subnet=192.0.2.0/24", "unused"]
        subprocess.run([*podman, "network", "create", *unused], check=True, **options)
        settings.write_text(f'{settings.read_text()}default_network = "unused"\n')
        service = subprocess.Popen([*podman, "system", "service", "--time=0", host], **options)
        try:
            wait_for(lambda: _answers(service, host))
            yield host
        finally:
            subprocess.run([*podman, "rm", "--all", "--force", "--time=0"], **options)
            service.terminate()
            service.wait()
            # The storage driver mounts its folder on itself.
            for mount in filter(os.path.ismount, folder.glob("root/overlay*")):
                subprocess.run(["umount", mount], check=True)


def _answers(service, host):
    assert service.poll() is None, "Podman did not start"
    try:
        docker.DockerClient(host).close()
    except docker.errors.DockerException:
        return False
    return True
