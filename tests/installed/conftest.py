import subprocess
import sys

import pytest

from tests.support import REPOSITORY


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Built by way of the source archive, as a release is."""
    folder = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, REPOSITORY]
    subprocess.run(command, check=True)
    (path,) = folder.glob("*.whl")
    return path
