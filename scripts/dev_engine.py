"""The container engine of `./dev`: use one that answers, or else start a private one.

`find` prints the shell commands that point the docker SDK at the engine. `stop` and `running` act on the
private engine.
"""

from __future__ import annotations

import fcntl
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import debian_packages  # type: ignore[import-not-found]  # `dev` runs this file by its path.
import docker
from docker.errors import DockerException

STATE = Path(os.environ.get("PROOFMATRIX_DEV_DIR") or "/var/lib/proofmatrix-dev").resolve()
PID_FILE = STATE / "docker.pid"
LOG = STATE / "dockerd.log"
PRIVATE_HOST = f"unix://{STATE}/docker.sock"
SUITE = "trixie"
BASE_IMAGE = f"debian:{SUITE}-slim"


class EngineError(Exception):
    """The private engine could not be started, stopped or given its base image."""


def say(message: str) -> None:
    print(f"dev: {message}", file=sys.stderr)


def find() -> str:
    given = os.environ.pop("DOCKER_HOST", "")
    if given and given != PRIVATE_HOST:
        if answers(lambda: docker.from_env(timeout=5, environment=os.environ | {"DOCKER_HOST": given})):
            return ""
        say(f"nothing answers at DOCKER_HOST={given}")
    if given != PRIVATE_HOST and answers(lambda: docker.from_env(timeout=5)):
        return "unset DOCKER_HOST"
    if (answers(private_engine) and has_base()) or set_up():
        unset = "unset DOCKER_CONTEXT DOCKER_TLS_VERIFY DOCKER_CERT_PATH"
        return f"export DOCKER_HOST={shlex.quote(PRIVATE_HOST)}; {unset}"
    say("no container engine is ready, so only what needs none will work")
    say(
        "install and start Docker (on Debian or Ubuntu: apt-get install docker.io, then join the group "
        "docker), or set DOCKER_HOST to an engine that runs"
    )
    return ""


def private_engine(timeout: int = 5) -> docker.DockerClient:
    return docker.DockerClient(PRIVATE_HOST, timeout=timeout)


def answers(connect: Callable[[], docker.DockerClient]) -> bool:
    try:
        return bool(connect().ping())
    except Exception:
        # The SDK's transports each have errors of their own, and any of them means no.
        return False


def set_up() -> bool:
    """Return whether the private engine runs. It may still lack the base image."""
    if not debian_packages.can_install():
        return False
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    try:
        STATE.mkdir(parents=True, exist_ok=True)
        # The lock keeps other callers out until this process ends.
        fcntl.flock(os.open(STATE, os.O_RDONLY), fcntl.LOCK_EX)
        start()
    except (OSError, EngineError) as error:
        say(str(error))
        return False
    try:
        get_base()
    except (OSError, EngineError, DockerException, subprocess.CalledProcessError) as error:
        say(f"could not make {BASE_IMAGE}, so cells on that image will end in an error: {error}")
    return True


def is_our_dockerd(pid: int) -> bool:
    """Return whether the process is our daemon.

    A pid file outlives a killed daemon, and its number may since have gone to any process.
    """
    try:
        name, arguments = (Path(f"/proc/{pid}/{part}").read_bytes() for part in ("comm", "cmdline"))
    except OSError:
        return False
    return name == b"dockerd\n" and bytes(PID_FILE) in arguments.split(b"\0")


def running_pid() -> int | None:
    try:
        pid = int(PID_FILE.read_bytes())
    except (OSError, ValueError):
        return None
    return pid if is_our_dockerd(pid) else None


def start() -> None:
    child = None
    if not running_pid():
        install_engine()
        say(f"starting a private container engine in {STATE}; ./dev --stop stops it")
        clear_after_killed_engine()
        child = spawn_dockerd()
    deadline = time.monotonic() + 90
    while not answers(private_engine):
        # A process that has only just started may not have the daemon's name and arguments yet.
        is_alive = child.poll() is None if child else running_pid()
        if not is_alive or time.monotonic() > deadline:
            ending = "\n".join(LOG.read_text(errors="replace").splitlines()[-5:])
            raise EngineError(f"the engine did not start; {LOG} ends:\n{ending}")
        time.sleep(0.1)


def install(*packages: str) -> None:
    say(f"installing {' '.join(packages)}")
    if not debian_packages.install(*packages):
        raise EngineError(f"apt could not install {' '.join(packages)}")


def install_engine() -> None:
    if shutil.which("dockerd"):
        return
    units = ["docker.socket", "docker.service"]
    if not shutil.which("containerd"):
        units.append("containerd.service")
    install("docker.io")
    if Path("/run/systemd/system").is_dir():
        subprocess.run(["systemctl", "--quiet", "disable", "--now", *units], stdout=sys.stderr)


def clear_after_killed_engine() -> None:
    # dockerd trusts these files, and kills the process that containerd's names.
    for path in (PID_FILE, STATE / "docker.sock", STATE / "exec/containerd/containerd.pid"):
        path.unlink(missing_ok=True)
    # It mounts its data folder on itself. The next one would take that mount for the user's, and leave it.
    if (STATE / "exec/unmount-on-shutdown").exists():
        subprocess.run(["umount", STATE / "data"], capture_output=True)


def spawn_dockerd() -> subprocess.Popen[bytes]:
    # The machine's own daemon.json may contradict the flags.
    (STATE / "daemon.json").write_text("{}\n")
    places = ["--config-file", STATE / "daemon.json", "--pidfile", PID_FILE]
    places += ["--data-root", STATE / "data", "--exec-root", STATE / "exec"]
    # With no bridge and no rules, the machine's network stays as it is.
    network = [
        "--bridge=none",
        "--iptables=false",
        "--ip6tables=false",
        "--ip-forward=false",
        "--ip-masq=false",
    ]
    # It gets a session of its own and none of our descriptors: not the lock, nor a pipe that a caller reads.
    with LOG.open("w") as log:
        command = ["dockerd", "--host", PRIVATE_HOST, *map(str, places), *network]
        return subprocess.Popen(command, stdout=log, stderr=log, cwd="/", start_new_session=True)


def has_base() -> bool:
    return bool(private_engine(600).api.images(BASE_IMAGE, quiet=True))


def get_base() -> None:
    if has_base():
        return
    say(f"pulling {BASE_IMAGE}")
    with suppress(DockerException, OSError):
        private_engine(600).images.pull(BASE_IMAGE)
        return
    say("no registry gave it; bootstrapping it from Debian's packages")
    if not shutil.which("mmdebstrap") or not Path("/usr/share/keyrings/debian-archive-keyring.gpg").exists():
        install("mmdebstrap", "debian-archive-keyring")
    with tempfile.NamedTemporaryFile(dir=STATE, suffix=".tar") as packed:
        subprocess.run(bootstrap_command(packed.name), stdout=sys.stderr, check=True)
        changes = ["ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", 'CMD ["bash"]']
        repository, tag = BASE_IMAGE.split(":")
        private_engine(600).api.import_image_from_file(packed.name, repository, tag, changes)
    if not has_base():
        raise EngineError("the engine did not take the bootstrapped image")


def bootstrap_command(target: str) -> list[str]:
    """Return the command that makes a base like the published slim image.

    That base has no manuals or translations, and starts no daemons.
    """
    # mmdebstrap gives its hooks the new root as $1.
    policy = '"$1/usr/sbin/policy-rc.d"'
    return [
        *("mmdebstrap", "--quiet", "--variant=apt", '--aptopt=Acquire::Languages "none"'),
        *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "info", "locale", "man")),
        *(f"--dpkgopt=path-include=/usr/share/{name}" for name in ("doc/*/copyright", "man/man[0-9]")),
        f"--customize-hook=printf %s {shlex.quote(debian_packages.NO_DAEMONS)} >{policy}; chmod +x {policy}",
        '--customize-hook=rm -f "$1/etc/resolv.conf" "$1/etc/hostname"',
        SUITE,
        target,
    ]


def stop() -> None:
    if not (pid := running_pid()):
        say(f"no private engine runs in {STATE}")
        return
    try:
        os.kill(pid, signal.SIGTERM)
    except PermissionError:
        sys.exit(f"error: cannot stop the engine (pid {pid})\nhint: run ./dev --stop as root")
    deadline = time.monotonic() + 60
    while is_our_dockerd(pid):
        if time.monotonic() > deadline:
            sys.exit(f"error: the engine (pid {pid}) has not stopped\nhint: see {LOG}")
        time.sleep(0.1)
    # The engine leaves the machine's network mounted here, and the folder could then not be removed.
    if (network := STATE / "exec/netns/default").exists():
        subprocess.run(["umount", network], capture_output=True)
    say(f"stopped the private engine; its images stay in {STATE}")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["find"]:
            print(find())
        case ["stop"]:
            stop()
        case ["running"]:
            sys.exit(0 if running_pid() else 1)
        case _:
            sys.exit("usage: dev_engine.py find|stop|running")
