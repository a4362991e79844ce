"""What real dispatchers take each x86 chip for."""

import json
import os

import pytest

from orchestrator.support.tools import read_table
from tests.emulator.shells import PROGRAMS, Shell, started

MODELS = {row["flag"]: row for row in read_table("translator/chip/models.tsv")}
PACKAGES = ("gcc", "python3-pip", "cpuinfo", "libopenblas0-pthread", "libblis4-serial", "util-linux")
SETUP = "pip install --quiet --break-system-packages archspec==0.2.7"
#: The chip, and its name for GCC, archspec, OpenBLAS, BLIS and pytorch/cpuinfo. Debian 13's versions take a
#: chip that they do not know for an older one, or for none.
SEEN = """
p4p   nocona            x86_64          Prescott        generic      Prescott
mrm   core2             core2           Core2           penryn       Conroe
pnr   core2             core2           Penryn          penryn       Penryn
nhm   nehalem           nehalem         Nehalem         penryn       Nehalem
wsm   westmere          westmere        Nehalem         penryn       Nehalem
snb   sandybridge       sandybridge     Sandybridge     sandybridge  SandyBridge
ivb   ivybridge         ivybridge       Sandybridge     sandybridge  IvyBridge
hsw   haswell           haswell         Haswell         haswell      Haswell
bdw   broadwell         broadwell       Haswell         haswell      Broadwell
slt   bonnell           core2           Prescott        penryn       Saltwell
slm   silvermont        westmere        Atom            penryn       Silvermont
glm   goldmont          westmere        Nehalem         penryn       Goldmont
glp   goldmont-plus     westmere        Nehalem         penryn       GoldmontPlus
tnt   tremont           westmere        Prescott        penryn       unknown
snr   tremont           westmere        Prescott        penryn       unknown
skl   skylake           skylake         Haswell         haswell      SkyLake
skx   skylake-avx512    skylake_avx512  SkylakeX        skx          SkyLake
clx   cascadelake       cascadelake     SkylakeX        skx          SkyLake
cpx   cooperlake        cascadelake     Cooperlake      skx          SkyLake
cnl   cannonlake        cannonlake      Haswell         skx          PalmCove
icl   icelake-client    cannonlake      SkylakeX        skx          SunnyCove
icx   icelake-server    icelake         SkylakeX        skx          SunnyCove
tgl   tigerlake         icelake         SkylakeX        skx          unknown
adl   alderlake         alderlake       Haswell         haswell      unknown
rpl   alderlake         alderlake       Haswell         haswell      unknown
mtl   alderlake         alderlake       Haswell         haswell      unknown
spr   sapphirerapids    sapphirerapids  SapphireRapids  skx          unknown
emr   sapphirerapids    sapphirerapids  Cooperlake      skx          unknown
gnr   graniterapids     sapphirerapids  Cooperlake      skx          unknown
gnrd  graniterapids-d   sapphirerapids  Cooperlake      skx          unknown
srf   sierraforest      arrowlake       Haswell         haswell      unknown
cwf   clearwaterforest  arrowlake_s     Haswell         haswell      unknown
arl   arrowlake-s       arrowlake_s     Haswell         haswell      unknown
lnl   arrowlake-s       arrowlake_s     Haswell         haswell      unknown
ptl   pantherlake       arrowlake_s     Haswell         haswell      unknown
zen2  znver2            zen2            Zen             zen2         Zen2
zen3  znver3            zen3            Zen             zen3         Zen3
zen4  znver4            zen4            Cooperlake      zen3         Zen4
zen5  znver5            zen5            Cooperlake      generic      Zen5
"""
CHOICES = {flag: names for flag, *names in map(str.split, SEEN.strip().splitlines())}
CORES = os.sysconf("SC_NPROCESSORS_CONF")


@pytest.fixture(scope="module")
def dispatchers(engine):
    with started(engine, PACKAGES, ["translator"], setup=SETUP) as made:
        yield Shell(made, "translator")


@pytest.fixture(scope="module", params=MODELS)
def asked(request, dispatchers):
    """Return a chip's row in the table, and what the dispatchers say on it."""
    files = {"ask.py": (PROGRAMS / "runtimes" / "ask_dispatchers.py").read_text()}
    run = dispatchers(f"launch -{request.param} -- python3 ask.py", files)
    assert run.status == 0, run.stderr
    return MODELS[request.param], json.loads(run.stdout)


def test_each_dispatcher_recognises_the_chip(asked):
    model, said = asked
    assert said["choices"] == CHOICES[model["flag"]]


def test_lscpu_and_cpuinfo_show_the_chip_and_not_the_host(asked):
    model, said = asked
    lscpu = said["lscpu"]
    assert lscpu["Model name:"].split() == model["brand"].split()
    assert set(model["adds"].split()) & {"avx", "avx2", "avx512f"} <= set(lscpu["Flags:"].split())
    assert ("avx2" in lscpu["Flags:"].split()) == said["gcc_has_avx2"]
    assert (lscpu["Thread(s) per core:"], lscpu["Socket(s):"]) == ("1", "1")
    assert int(lscpu["Core(s) per socket:"]) == said["cpuinfo_cores"] == CORES


def test_the_caches_are_the_same_in_sys_and_in_cpuid(asked):
    model, said = asked
    columns = [column for column in ("l1d", "l1i", "l2", "l3") if model[column] != "-"]
    expected = {column: [int(number) for number in model[column].split("/")[:2]] for column in columns}
    assert said["caches"] == expected
    assert said["glibc_sizes"] == [expected["l1d"][0], expected["l2"][0]]
