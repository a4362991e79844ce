"""Language runtimes and sanitizers, which use Linux in ways that plain C does not."""

import pytest

from tests.emulator.shells import PROGRAMS

SOURCES = {path.name: path.read_text() for path in (PROGRAMS / "runtimes").iterdir()}


@pytest.mark.parametrize(
    ("sanitizer", "mistake", "finding"),
    [
        ("address", "overflow", "AddressSanitizer: heap-buffer-overflow"),
        ("address", "leak", "AddressSanitizer: 77 byte(s) leaked in 1 allocation(s)"),
        ("leak", "leak", "LeakSanitizer: 77 byte(s) leaked in 1 allocation(s)"),
        ("thread", "race", "ThreadSanitizer: data race"),
    ],
)
def test_a_sanitizer_finds_the_mistake_and_nothing_else(translator, sanitizer, mistake, finding):
    run = translator(
        f"""gcc -g -fsanitize={sanitizer} -o made mistakes.c
        on spr ./made none; echo $?; on spr ./made {mistake} 2>report || grep SUMMARY report""",
        SOURCES,
    )
    assert run.stderr == b""
    assert run.stdout.decode().startswith(f"0\nSUMMARY: {finding}")
    assert run.counts()["VPABSQ"] == 1


def test_go_preempts_collects_and_recovers_and_its_illegal_instruction_is_caught(translator_with):
    shell = translator_with("golang-go")
    built = shell(
        "go mod init made 2>/dev/null && go build -o made . && on spr ./made",
        {name: SOURCES[name] for name in ("main.go", "kernel_amd64.s")},
    )
    assert (built.stdout, built.stderr, built.status) == (b"", b"recovered 4 40000\n", 0)
    assert (built.counts()["VPABSQ"], built.rows("crash")) == (40000, [])

    run = shell(f"on hsw {built.folder}/made")
    (crash,) = run.rows("crash")
    assert (run.status, crash.mnemonic) == (2, "VPABSQ")
    assert "(HASWELL)" in run.file("sde-error.txt")


def test_rust_dispatches_unwinds_and_names_a_stack_overflow(translator_with):
    run = translator_with("rustc")(
        "rustc -O -o made main.rs && on hsw ./made; on spr ./made overflow", SOURCES
    )
    assert run.stdout == b"false true\ntrue true\n"
    assert b"has overflowed its stack" in run.stderr
    assert (run.status, run.counts()["VPABSQ"]) == (134, 1000)


def test_node_compiles_hot_code_and_runs_workers_and_children(translator_with):
    run = translator_with("nodejs")("on spr node main.js", SOURCES)
    assert (run.stdout, run.stderr, run.status) == (b"8999994 8999994 child\n", b"", 0)
    assert sum(int(one.count) for one in run.rows("total") if one.file == "<generated>") > 6_000_000


def test_the_jvm_vectorises_for_the_chip_and_turns_faults_into_exceptions(translator_with):
    shell = translator_with("default-jre-headless")
    options = "-Xbatch -XX:-TieredCompilation"
    compiled = "java -m jdk.compiler/com.sun.tools.javac.Main Main.java"
    run = shell(f"{compiled} && on spr java {options} Main", SOURCES)
    assert (run.stdout, run.stderr, run.status) == (b"1046529 caught\n", b"", 0)
    generated = [one for one in run.rows("site") if one.file == "<generated>"]
    assert (
        sum(int(one.count) for one in generated if (one.mnemonic, one.sets) == ("VPMULLD", "AVX512F_512"))
        > 1000
    )
    assert run.rows("crash") == []
