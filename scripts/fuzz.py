"""Fuzz one of our parsers: `python -m scripts.fuzz PARSER [LIBFUZZER OPTION...]`.

It needs `pip install atheris`.
A parser may refuse its input with its own error. Any other exception is a finding, and so is a slow input.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["orchestrator"]):
    from orchestrator.axes.tier.emulators import histogram
    from orchestrator.axes.tier.isa.x86 import ARCHITECTURE as X86
    from orchestrator.axes.tier.scan.contents import contents_of
    from orchestrator.axes.tosa import answers, models, targets, validator
    from orchestrator.axes.wave import dispatches
    from orchestrator.errors import UsageError
    from orchestrator.matrix import load_matrix
    from orchestrator.results import records
    from orchestrator.testreports import reading, report

REPOSITORY = Path(__file__).resolve().parent.parent
SAMPLES = REPOSITORY / "tests/results/samples"
OWN_MATRIX = load_matrix(REPOSITORY / "matrix.toml")
REFUSALS = (
    UsageError,
    histogram.HistogramError,
    report.UnreadableReport,
    records.DamagedRecord,
    dispatches.DamagedTally,
)

TALLY = "00000003\tllvmpipe\t8\t0\t64\t1\t0\t1\t0123456789abcdef\tmain\tsum.comp\t412:8,688:0  \n"
MATRIX = """\
axes = {tier = ["hsw", "spr"], wave = 8, tosa = "1.0+INT", x = ["a,b", 1, true]}
[defaults]
timeout = "1h30m"
memory = "1.5G"
[suite.s]
over = ["tier", "x"]
exclude = ["s(hsw, 1)"]
run = 'a'
junit = "r.xml"
sde_version = ">=9"
when."tier=s*" = {witness = ["AMX_INT8 >= 1_0", "FMA == 0"], xfail = {a = "b"}, env.A = 1, image = "a/b:c"}
[[gate.waiver]]
cells = "x(a,b)"
reason = "r"
until = 2030-01-31
"""
HISTOGRAM = """\
# Mix output version 10
# Intel(R) SDE version: 9.58.0 external
# $global-dynamic-counts
*isa-set-AVX512F_512 3
VADDPS_ZMMf32 1
ADD 2
*total 3
# END_GLOBAL_DYNAMIC_STATS
"""
ANSWER = """\
"builtin.module"() ({
  %0 = "tosa.abs"(%arg0) : (tensor<1xi32>) -> tensor<1xi32>
}) {tosa.target_env = #tosa.target_env<specification_version = "1.0", level = "8k", profiles = [pro_int], \
extensions = [int16]>} : () -> ()
/given/0.mlir:3:5: error: 'tosa.abs' op illegal: requires [pro_fp]
"""


def _text(path: Path) -> str:
    return path.read_text(errors="replace")


def _target(path: Path) -> None:
    target = targets.parse.__wrapped__(_text(path))
    assert targets.parse(str(target)) == target


def _answer(path: Path) -> None:
    answer = answers.Answer(
        validator._errors(_text(path), models.Model("m.mlir", b""), "0.mlir", 0), _text(path)
    )
    if not answer.refused_for_target:
        answer.doubt(targets.parse("1.0+INT+int16"))


def _record(path: Path) -> None:
    record = records.load_record(path)
    path.write_bytes(records.dump_record(record))
    assert records.load_record(path) == record


def _objects(folder: Path) -> Iterable[bytes]:
    """An object, a shared library and an archive, each of a few KiB."""
    code = ".globl f; .type f,@function; f: .cfi_startproc; vpaddd %ymm0,%ymm1,%ymm2; jz f; ret; .cfi_endproc"
    (folder / "a.s").write_text(code + "\n")
    link = "ld -shared -z noseparate-code -z norelro -z max-page-size=16 a.o -o a.so"
    subprocess.run(f"as a.s -o a.o && {link} && ar rc a.a a.o", shell=True, cwd=folder, check=True)
    return [(folder / name).read_bytes() for name in ("a.o", "a.so", "a.a")]


def _files(folder: Path, glob: str) -> Callable[[Path], Iterable[bytes]]:
    return lambda _: map(Path.read_bytes, folder.glob(glob))


def _texts(*texts: str) -> Callable[[Path], Iterable[bytes]]:
    return lambda _: map(str.encode, texts)


#: Name -> what reads a file, and what makes the first inputs in a scratch folder.
PARSERS: dict[str, tuple[Callable[[Path], object], Callable[[Path], Iterable[bytes]]]] = {
    "matrix": (load_matrix, _texts(MATRIX)),
    "selector": (
        lambda path: OWN_MATRIX.select([_text(path)]),
        _texts("ggml(8)", "tier(spr)", "suite=int8*,tier=[hs]?w", "tosa=1.0+INT"),
    ),
    "target": (_target, _texts("TOSA-1.0+INT+cf+8k", "1.1.draft+PRO-FP+EXT-BF16+nolevel")),
    "answer": (_answer, _texts(ANSWER)),
    "model": (lambda path: models.models_in(path, "m.mlir"), _files(REPOSITORY / "examples/tosa", "*.mlir")),
    "histogram": (lambda path: histogram.read(path, X86), _texts(HISTOGRAM)),
    "junit": (reading.read_report, _files(SAMPLES, "*.xml")),
    "text-report": (reading.read_report, _files(SAMPLES / "text", "*")),
    "record": (_record, _files(SAMPLES, "*.json")),
    "tally": (lambda path: dispatches.read(path.parent.parent), _texts(TALLY)),
    "elf": (contents_of, _objects),
}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in PARSERS:
        sys.exit(f"{__doc__}\nparsers: {', '.join(PARSERS)}")
    read, seeds = PARSERS[sys.argv[1]]
    # libFuzzer exits without unwinding, so this folder stays. It holds the corpus and any finding.
    scratch = Path(tempfile.mkdtemp(prefix=f"fuzz-{sys.argv[1]}-"))
    corpus, file = scratch / "corpus", scratch / dispatches.TALLIES
    corpus.mkdir()
    file.parent.mkdir()
    for number, seed in enumerate(seeds(scratch)):
        (corpus / str(number)).write_bytes(seed)

    def feed(data: bytes) -> None:
        file.write_bytes(data)
        with suppress(*REFUSALS):
            read(file)

    defaults = ["-max_total_time=30", "-timeout=5", f"-artifact_prefix={scratch}/"]
    atheris.Setup([sys.argv[0], *defaults, *sys.argv[2:], str(corpus)], atheris.instrument_func(feed))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
