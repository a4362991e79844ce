"""What these tests need of the machine."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from orchestrator.support.locks import locked

_APT = ["apt-get", "-qq", "-y", "-o", "DPkg::Lock::Timeout=300"]


def lacking(reason):
    """Under CI=true, a failure."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def require_root(what):
    if os.geteuid() != 0:
        lacking(f"{what} needs root")


def require_program(name, *packages):
    """Its path. Root on Debian or Ubuntu gets it installed."""
    if not shutil.which(name) and os.geteuid() == 0 and shutil.which("apt-get"):
        install(*packages)
    return shutil.which(name) or lacking(f"{name} is not installed: apt-get install {' '.join(packages)}")


def install(*packages):
    # Parallel workers take turns: apt does not wait for every one of its own locks.
    with locked(Path(tempfile.gettempdir(), "proofmatrix-tests-apt.lock")), ExitStack() as stack:
        # Debian starts a package's daemon as it installs it, unless this file forbids that.
        if not (policy := Path("/usr/sbin/policy-rc.d")).exists():
            policy.write_text("#!/bin/sh\nexit 101\n")
            stack.callback(policy.unlink)
            policy.chmod(0o755)
        options = {"env": os.environ | {"DEBIAN_FRONTEND": "noninteractive"}, "stdin": subprocess.DEVNULL}
        subprocess.run([*_APT, "update"], **options)
        # With --no-remove, a conflict cannot take the running engine's packages away.
        subprocess.run([*_APT, "install", "--no-install-recommends", "--no-remove", *packages], **options)
