"""Reading the debug information of a file that has several compilation units."""

import subprocess

import pytest

from orchestrator.axes.tier.scan import lines
from orchestrator.axes.tier.scan.image import ElfImage
from tests.needs import require_program

SOURCE = (
    "static inline int twice_{0}(int x) {{ return x * x + 1; }}\nint {0}(int x) {{ return twice_{0}(x); }}\n"
)


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["-flto"]])
def test_a_new_reader_for_each_unit_finds_the_same_origins(tmp_path, monkeypatch, flags):
    for name in "abc":
        (tmp_path / f"{name}.c").write_text(SOURCE.format(name))
    compiler = [require_program("gcc", "gcc"), "-g", "-O1", "-shared", "-fPIC", *flags]
    subprocess.run([*compiler, "a.c", "b.c", "c.c", "-o", "lib.so"], cwd=tmp_path, check=True)
    data = (tmp_path / "lib.so").read_bytes()
    text = ElfImage(data).elf.get_section_by_name(".text")
    addresses = range(text["sh_addr"], text["sh_addr"] + text["sh_size"])

    with_one_reader = lines.origins_of(data, addresses)
    monkeypatch.setattr(lines, "_BYTES_FOR_ONE_READER", 0)
    assert lines.origins_of(data, addresses) == with_one_reader
    symbols = {frame.symbol for origin in with_one_reader.values() for frame in origin.frames}
    assert symbols >= {"twice_a", "twice_b", "twice_c"}
