"""What the histogram and the list of illegal instructions say."""

import re

ILLEGAL = re.compile(
    r"TID 0 SDE-ERROR: Executed instruction not valid for specified chip \((\w+)\): 0x[0-9a-f]+ (\w+)\n"
)


def test_exactly_the_commands_instructions_are_counted(shell):
    run = shell("gcc -nostdlib -static -o exact /usr/local/bin/exact.s && on skx ./exact")
    assert run.counts() == {
        "VPADDD": 400_000,
        "DEC": 100_000,
        "JNZ": 100_000,
        "MOV": 2,
        "XOR": 1,
        "SYSCALL": 1,
        "*isa-set-AVX": 100_000,
        "*isa-set-AVX2": 100_000,
        "*isa-set-AVX512F_256": 100_000,
        "*isa-set-AVX512F_512": 100_000,
        "*isa-set-I86": 200_003,
        "*isa-set-LONGMODE": 1,
        "*total": 600_004,
    }
    text = run.file("mix.txt")
    assert text.startswith(f"# Mix output version 10\n# proofmatrix-{shell.emulator} version: ")
    assert text.endswith("# END_GLOBAL_DYNAMIC_STATS\n")


def test_three_threads_use_amx_at_once(shell):
    run = shell("on spr amx_threads")
    assert run.stdout == b"0 wrong\n" * 3
    counts = run.counts()
    assert [counts[name] for name in ("TDPBUUD", "TDPBUSD", "TDPBSUD", "TDPBSSD")] == [6] * 4
    assert counts["*isa-set-AMX_INT8"] == 24
    assert run.file("sde-error.txt") is None


def test_amx_that_is_never_reached_or_faults_is_not_counted(shell):
    run = shell("on spr sh -c 'illegal none; illegal amx-unasked'")
    assert run.status == 132
    assert ILLEGAL.findall(run.file("sde-error.txt")) == [("SAPPHIRE_RAPIDS", "tdpbusd")]
    counts = run.counts()
    assert counts["LDTILECFG"] == 1
    assert not {"TDPBUSD", "*isa-set-AMX_INT8"} & counts.keys()


def test_every_death_by_an_illegal_instruction_is_named_and_nothing_else(shell):
    run = shell(
        """on hsw sh -c 'exec 2>/dev/null; illegal avx512 | cat; illegal handled; illegal sent
        illegal thread; illegal raised-again; illegal trap; illegal amx-unasked; true'"""
    )
    assert run.status == 0
    report = run.file("sde-error.txt")
    names = ["vaddps", "vpdpbusd", "vpternlogd", "ud2", "ldtilecfg"]
    assert ILLEGAL.findall(report) == [("HASWELL", name) for name in names]
    assert "Image: illegal\n" in report
    assert run.stderr.decode() == report
    assert not any("AVX512" in key for key in run.counts())


def test_a_compilers_dispatch_finds_what_bochs_hid(shell):
    expected = b"avx2 avxvnni avxvnniint8 avxvnniint16 avxneconvert half=3 bfloat=32"
    assert shell("on arl features").stdout == expected


def test_counts_outlive_the_code_that_they_count(shell):
    run = shell("gcc -nostdlib -static -o gone /usr/local/bin/overwritten.s 2>/dev/null && on hsw ./gone")
    assert [run.counts()[name] for name in ("VPADDD", "VPSUBD", "VPXOR", "RET_NEAR")] == [1, 2, 2_200_000, 3]


def test_both_emulators_count_the_same_vector_instructions(translator, bochs):
    script = "gcc -O3 -march=skylake-avx512 -static -o same /usr/local/bin/same.c && on spr ./same"
    runs = [shell(script) for shell in (translator, bochs)]
    assert runs[0].stdout == runs[1].stdout != b""
    ours, theirs = ({name: count for name, count in run.counts().items() if name[0] in "VK"} for run in runs)
    assert ours == theirs
    assert ours["VPMULLD"] > 1000
