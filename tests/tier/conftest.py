import csv
from types import SimpleNamespace

import pytest

from orchestrator.axes.tier import TierAxis
from orchestrator.model import Cell, Image, Plan, Settings

# This stands in for Intel SDE, whose kit cannot be had without its licence.
# It runs the command natively, and replays the workspace's replay/mix* as that command's histograms.
DOUBLE = r"""
#!/bin/sh
case $1 in
--version) echo "Intel(R) Software Development Emulator.  Version:  9.58.0 external (0)"; exit ;;
-help) printf '     -%s   Set chip-check and CPUID for Intel(R) X CPU\n' pnr skx spr dmr; exit ;;
esac
cat "${0%/*}/on-start" 2>/dev/null && exit 1
called="sde64 $*"
while [ "$1" != -- ]; do
    [ "$1" = -omix ] && echo "$called" && cp replay/mix* "${2%/*}"
    shift
done
shift
exec "$@"
"""


@pytest.fixture
def kit(tmp_path):
    folder = tmp_path / "sde-external-9.58.0"
    folder.mkdir(mode=0o700)
    (folder / "sde64").write_text(DOUBLE.lstrip())
    (folder / "sde64").chmod(0o700)
    return folder


@pytest.fixture
def axis():
    return TierAxis()


@pytest.fixture
def make_cell():
    def make(flag, witnesses=None, *, suite="gemm", run="./gemm", junit=(), **options):
        witness = {} if witnesses is None else {"tier": tuple(witnesses)}
        settings = Settings(run=run, junit=junit, witness=witness, options=options)
        return Cell(id=f"{suite}({flag})", slug="cell", suite=suite, axes={"tier": flag}, settings=settings)

    return make


@pytest.fixture
def bare_plan():
    return Plan(image=Image(base="debian:trixie-slim"), run="./gemm")


@pytest.fixture
def container():
    return SimpleNamespace(in_container=True, environ={})


@pytest.fixture(scope="session")
def shared_table(shared_data):
    def read(name):
        with (shared_data / name).open(encoding="utf-8") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    return read


@pytest.fixture(scope="session")
def mix_text():
    """The text of a histogram, from `(mnemonic, set, count)` rows."""

    def write(*rows):
        return "\n".join(
            [
                "# Mix output version 10",
                "# proofmatrix-bochs version: 3.0",
                "# $global-dynamic-counts",
                *(f"*isa-set-{isa_set}  {count}" for _, isa_set, count in rows),
                *(f"{mnemonic}  {count}" for mnemonic, _, count in rows),
                f"*total  {sum(count for *_, count in rows)}",
                "# END_GLOBAL_DYNAMIC_STATS\n",
            ]
        )

    return write
