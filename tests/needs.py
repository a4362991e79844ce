"""What these tests need of the machine."""

import os
import shutil

import pytest

from scripts.debian_packages import can_install, install


def lacking(reason):
    """Under CI=true, a failure."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def require_root(what):
    if os.geteuid() != 0:
        lacking(f"{what} needs root")


def require_program(name, *packages):
    """Its path. Root on Debian or Ubuntu gets it installed."""
    if not shutil.which(name) and can_install():
        install(*packages)
    return shutil.which(name) or lacking(f"{name} is not installed: apt-get install {' '.join(packages)}")
