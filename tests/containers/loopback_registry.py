"""A real image registry on loopback."""

import json
from contextlib import contextmanager

from tests.needs import require_program
from tests.support import loopback_server


@contextmanager
def loopback_registry(folder):
    """Yield the registry's address. It keeps its images in the folder."""
    program = require_program("docker-registry", "docker-registry")

    def command(port):
        storage = {"filesystem": {"rootdirectory": str(folder)}}
        settings = {"version": "0.1", "storage": storage, "http": {"addr": f"127.0.0.1:{port}"}}
        (folder / "config.yml").write_text(json.dumps(settings))
        return [program, "serve", folder / "config.yml"]

    with loopback_server(command) as port:
        yield f"127.0.0.1:{port}"
