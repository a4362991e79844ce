import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orchestrator.axes.tier.emulators import histogram
from orchestrator.axes.tier.emulators.histogram import HistogramError
from orchestrator.axes.tier.isa.x86 import ARCHITECTURE as X86
from orchestrator.axes.tier.isa.x86.mnemonics import is_mnemonic, mnemonic_of

REAL_FILES = [
    "8.35-macos-iform-vector.txt",
    "8.35-win32-iform-4threads-map.txt",
    "9.14-linux-iform-skx-avx-only.txt",
    "9.14-linux-iform-skx-avx512.txt",
    "9.24-linux-opcode-8threads.txt",
]
ROWS = [("MOV", "I86", 5_000_000_000), ("VPDPBUSD", "AVX512_VNNI_512", 7), ("VPDPBUSDS", "AVX_VNNI", 2)]


def parse(text):
    return histogram.parse(text.splitlines(), X86)


def real_text(shared_data, name):
    return gzip.decompress((shared_data / "mix" / f"{name}.gz").read_bytes()).decode(errors="replace")


@pytest.mark.parametrize("name", REAL_FILES)
def test_real_files_give_their_expected_counts(shared_data, shared_table, name):
    text = real_text(shared_data, name)
    expected = {row["key"]: row["value"] for row in shared_table("mix/expected.tsv") if row["file"] == name}
    parsed, (version, rows) = parse(text), histogram.parse_rows(text.splitlines())

    def count(key):
        return parsed.mnemonics[key.removeprefix("mnemonic:")] if key.startswith("mnemonic:") else rows[key]

    counts = {key: int(value) for key, value in expected.items() if not key.startswith("meta:")}
    assert {key: count(key) for key in counts} == counts
    assert (version, parsed.total) == (expected["meta:sde_version"], counts["*total"])
    assert parsed.count("AVX512F") == counts.get("*isa-set-AVX512F_512", 0)
    assert [mnemonic for mnemonic in parsed.mnemonics if not is_mnemonic(mnemonic)] == []


def test_another_tools_histogram_is_refused(shared_data):
    with pytest.raises(HistogramError, match="does not start with '# Mix output version'"):
        parse(real_text(shared_data, "not-sde-pin-opcodemix.txt"))


def test_widths_fold_and_no_name_matches_by_prefix(mix_text):
    parsed = parse(mix_text(*ROWS, ("VPDPBUSD", "AVX512_VNNI_256", 1), ("KMOVW", "AVX512F_KOPW", 3)))
    names = ["MOV", "VPDPBUSD", "AVX512_VNNI", "AVX_VNNI", "AVX_VNNI_INT8", "AVX512F", "AVX"]
    assert [parsed.count(name) for name in names] == [5_000_000_000, 8, 8, 2, 0, 3, 0]


def test_a_name_of_both_kinds_is_counted_once_as_the_mnemonic(mix_text):
    parsed = parse(mix_text(("POPCNT", "POPCNT", 4), ("XGETBV", "XSAVE", 9)))
    assert (parsed.count("POPCNT"), parsed.count("XSAVE")) == (4, 0)
    assert parsed.as_counts() == {"POPCNT": 4, "XGETBV": 9, "set:POPCNT": 4, "set:XSAVE": 9}


def test_only_the_global_dynamic_section_counts(mix_text):
    elsewhere = "# $static-counts\nTDPBUSD 1\n*total 1\n# $dynamic-counts\nMOV 3\n"
    text = mix_text(*ROWS).replace("# $global", elsewhere + "# $global") + elsewhere
    assert parse(text) == parse(mix_text(*ROWS))


@pytest.mark.parametrize(
    ("form", "mnemonic"),
    [
        ("ADD_LOCK_MEMv_GPRv", "ADD_LOCK"),
        ("MOVSD_XMM_XMMdq_MEMsd", "MOVSD_XMM"),
        ("VMOVSD_XMMdq_MEMq", "VMOVSD"),
        ("FNSTSW_AX", "FNSTSW"),
        ("REP_MOVSB", "REP_MOVSB"),
        ("VNOTYET_ZMMu8_MEMu8", "VNOTYET"),
        ("REP_NOTYET", "REP_NOTYET"),
    ],
)
def test_forms_fold_to_mnemonics(form, mnemonic):
    assert mnemonic_of(form) == mnemonic


@given(data=st.data())
def test_a_file_cut_anywhere_is_refused(mix_text, data):
    text = mix_text(*ROWS).rstrip()
    with pytest.raises(HistogramError):
        parse(text[: data.draw(st.integers(0, len(text) - 1))])


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("VPDPBUSD  7\n", "", "instructions add up to 5000000002, but .total is 5000000009"),
        ("*isa-set-AVX_VNNI  2\n", "", "ISA sets add up to 5000000007"),
        ("*total  5000000009\n", "", "no .total row"),
        ("VPDPBUSD  7", "VPDPBUSD  -7", "line 8 is not a name and a count"),
        ("VPDPBUSD  7", "VPDPBUSD  " + "7" * 5000, "line 8 is not a name and a count"),
        ("# proofmatrix-bochs version: 3.0\n", "", "line 2 does not name the emulator"),
        ("STATS\n", "STATS\n# $global-dynamic-counts\n", "more than one section"),
    ],
    ids=range(7),
)
def test_a_damaged_file_is_refused(mix_text, old, new, why):
    with pytest.raises(HistogramError, match=why):
        parse(mix_text(*ROWS).replace(old, new))


def test_bytes_that_are_not_text_are_refused(tmp_path):
    (tmp_path / "mix.txt").write_bytes(bytes(range(255, -1, -1)))
    with pytest.raises(HistogramError, match="does not start with"):
        histogram.read(tmp_path / "mix.txt", X86)
