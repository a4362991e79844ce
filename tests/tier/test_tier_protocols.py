"""A new emulator or architecture is one file of its own and one line of registration."""

import shutil

import pytest

from tests.support import REPOSITORY

ARCHITECTURE = """
from dataclasses import replace

from orchestrator.axes.tier.isa.protocol import Architecture, Chip


def chip(flag, *sets):
    sets = frozenset(sets)
    return Chip(flag=flag, name=flag.title(), architecture="toy", sets=sets, vector_sets=sets, own_sets=sets)


class Toy(Architecture):
    name = title = "toy"
    elf_machines = ()

    def chips(self):
        return {"abacus": chip("abacus", "BEADS"), "loom": chip("loom", "BEADS", "THREADS")}

    def sets_by_mnemonic(self):
        return {"FLICK": frozenset({"BEADS"}), "WEAVE": frozenset({"THREADS"})}

    def is_vector(self, isa_set):
        return True

    def vector_instructions(self, regions, ask):
        return []

    def modified(self, chip, modifiers):
        return replace(chip, flag="+".join([chip.flag, *sorted(modifiers)]))


ARCHITECTURE = Toy()
"""
# Its machine runs the command, and takes each line that the command prints for an instruction and its set.
ENGINE = """
from dataclasses import replace

from orchestrator.axes.tier.emulators import launches
from orchestrator.axes.tier.emulators.protocol import Engine
from orchestrator.model import Key
from orchestrator.support import values

MACHINE = r'''
out=$3; shift 4
"$@" | {
    printf 'format\\t1\\nfile\\t0\\t/tmp/toy\\t\\t\\n'
    while read -r name set; do printf 'total\\t0\\t%s\\t%s\\t1\\n' "$name" "$set"; done
    printf 'end\\texact\\n'
} >"${out%/*}/code.tsv"
printf '# Mix output version 10\\n# proofmatrix-toy version: %s\\n' "$0" >"$out"
'''


class Toy(Engine):
    name = title = "toy"
    keys = (Key(name="toy_version", parse=values.text, doc="The version that it claims."),)

    def serves(self, chip):
        return chip.architecture == "toy"

    def is_available(self, site):
        return True

    def add_to(self, plan, cell, chip, site):
        version = cell.settings.options.get("toy_version", "1")
        return replace(plan, launcher=launches.script(["/bin/sh", "-c", MACHINE, version]))


ENGINE = Toy()
"""
MATRIX = """
axes.tier = ["Abacus", "loom+wide+fast"]
[suite.s]
over = "tier"
run = 'echo FLICK BEADS; [ "$MATRIX_ARCH" != toy ] || echo FLICK BEADS'
toy_version = "7"
witness = "flick >= 2"
when."tier=loom*".witness = "THREADS"
"""


@pytest.fixture
def toy_project(host_project, tmp_path):
    package = tmp_path / "extended" / "orchestrator"
    shutil.copytree(REPOSITORY / "orchestrator", package)
    package.with_name("containers").symlink_to(REPOSITORY / "containers")
    for folder, text in (("isa", ARCHITECTURE), ("emulators", ENGINE)):
        registry = package / "axes" / "tier" / folder / "__init__.py"
        registry.with_name("toy.py").write_text(text)
        registry.write_text(registry.read_text().replace("_MODULES = [\n", '_MODULES = [\n    "toy",\n'))
    host_project.env = {**host_project.env, "PYTHONPATH": str(package.parent)}
    return host_project


def test_a_cell_runs_and_is_judged_on_a_toy_emulator_and_architecture(toy_project):
    toy_project.matrix(MATRIX)
    toy_project.run(expect=1)
    cells = toy_project.junit()
    proven = {"verdict": "passed", "engine": "toy", "engine_version": "7", "witness.FLICK": "2"}
    assert cells["s(abacus)"].items() >= proven.items()
    assert cells["s(loom+fast+wide)"].items() >= {"verdict": "unproven", "witness.THREADS": "0"}.items()
    toy_project.matrix(MATRIX.replace("flick", "weave"))
    assert "abacus cannot execute WEAVE\nhint: loom can" in toy_project.call("list", expect=2)
    toy_project.matrix(MATRIX.replace("flick", "AVX2"))
    assert "AVX2 belongs to x86-64" in toy_project.call("list", expect=2)
