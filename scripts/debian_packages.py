"""Install Debian packages on this machine, for `./dev` and for the tests."""

from __future__ import annotations

import fcntl
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

_APT = ("apt-get", "-qq", "-y", "-o", "DPkg::Lock::Timeout=300", "-o", "Dpkg::Use-Pty=0")
_POLICY = Path("/usr/sbin/policy-rc.d")
#: Debian starts a package's daemon as it installs it, unless a policy like this one forbids that.
NO_DAEMONS = "#!/bin/sh\nexit 101\n"


def can_install() -> bool:
    return os.geteuid() == 0 and Path("/etc/debian_version").exists() and bool(shutil.which("apt-get"))


def install(*packages: str) -> bool:
    """Return whether the packages were installed. None of their daemons is started."""
    lock_path = Path(tempfile.gettempdir(), "proofmatrix-apt.lock")
    with lock_path.open("w") as lock, ExitStack() as stack:
        # Callers take turns, since apt does not wait for every one of its own locks.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _POLICY.exists():
            _POLICY.write_text(NO_DAEMONS)
            stack.callback(_POLICY.unlink)
            _POLICY.chmod(0o755)
        _apt("update")
        # With --no-remove, a conflict cannot take the running container engine's packages away.
        return _apt("install", "--no-install-recommends", "--no-remove", *packages)


def _apt(*arguments: str) -> bool:
    env = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
    finished = subprocess.run(
        [*_APT, *arguments], env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    )
    return finished.returncode == 0
