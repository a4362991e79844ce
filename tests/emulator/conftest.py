"""Containers like a cell's, in which tests run each emulator's launcher from shell scripts."""

from contextlib import ExitStack

import pytest

from tests.emulator.shells import EMULATORS, PROGRAMS, Shell, started
from tests.support import pack

COMPILE = 'for c in *.c; do gcc -O1 -Wall -Werror -pthread -Wl,-z,lazy -o "${c%.c}" "$c" || exit; done'


@pytest.fixture(scope="module", params=EMULATORS)
def emulator(request):
    return request.param


@pytest.fixture(scope="package")
def container(engine):
    """Return a container that has both emulators, a C compiler, and the programs on PATH."""
    with started(engine, ("gcc", "libc6-dev"), EMULATORS) as made:
        sources = {path.name: path.read_bytes() for path in PROGRAMS.iterdir() if path.is_file()}
        made.put_archive("/usr/local/bin", pack(sources))
        status, output = made.exec_run(["sh", "-c", COMPILE], workdir="/usr/local/bin")
        assert status == 0, output.decode()
        yield made


@pytest.fixture(scope="module")
def shell(container, emulator):
    return Shell(container, emulator)


@pytest.fixture(scope="module")
def translator(container):
    """Return a shell for what only the translator does."""
    return Shell(container, "translator")


@pytest.fixture(scope="module")
def bochs(container):
    """Return a shell for what only Bochs does."""
    return Shell(container, "bochs")


@pytest.fixture
def translator_with(engine):
    """Return a function that gives a shell for the translator, in a container with these packages."""
    with ExitStack() as stack:
        yield lambda *packages: Shell(
            stack.enter_context(started(engine, packages, ["translator"])), "translator"
        )
