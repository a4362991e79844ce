import io
import tarfile

import pytest

from orchestrator.model import Image
from orchestrator.runtimes import open_runtime
from orchestrator.support.progress import Progress


def _archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


@pytest.fixture(scope="session")
def make(engine, tmp_path_factory):
    """Run a script over some files in a container, and return a copy of the folder that it leaves."""

    def run(script, files=None, apt=("gcc", "libc6-dev")):
        wanted = Image(base="debian:trixie-slim", apt=apt, platform="linux/amd64")
        image = open_runtime("docker").build_image(wanted, Progress())
        container = engine.containers.create(
            image, ["sh", "-ec", script], working_dir="/made", network_mode="none"
        )
        try:
            container.put_archive(
                "/", _archive({f"made/{name}": text for name, text in (files or {}).items()})
            )
            container.start()
            assert container.wait()["StatusCode"] == 0, container.logs().decode()
            packed = b"".join(container.get_archive("/made")[0])
        finally:
            container.remove(force=True)
        folder = tmp_path_factory.mktemp("scan")
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(folder, filter="data")
        return folder / "made"

    return run
