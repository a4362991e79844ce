"""Run models on the TOSA reference model, many in one sandbox, and interpret its output."""

from __future__ import annotations

import json
import re
import shlex
import signal
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path

from orchestrator.axes.tosa import serializing
from orchestrator.axes.tosa.commands import Reply, run_each
from orchestrator.axes.tosa.programs import Program
from orchestrator.axes.tosa.tensors import Array
from orchestrator.axes.tosa.toolchains import MLIR, Toolchain
from orchestrator.model import Ask

_EVALUATING = re.compile(r"Evaluating node_(\d+), +(\w+),")
_BROKEN_RULE = re.compile(r"^(?:REQUIRE|LEVEL_CHECK|(?:SUBGRAPH_)?ERROR_IF)\(\) fails.*\n(.+)", re.MULTILINE)
_GAVE_UP = re.compile(
    r"(?:^(?:\S+\(\) fails|FATAL ERROR|WARNING|ASSERTION|ERROR) AT .*\n+"
    r"|invalid_argument'\n +what\(\): +)(.+)",
    re.MULTILINE,
)
# The reference model reports an unimplemented feature in the same way as a broken rule of the specification.
_ITS_OWN_LIMIT = re.compile(r"unsupported|not supported|not implemented|only support", re.IGNORECASE)
_UNPREDICTABLE, _ILLEGAL = 1, 2
_MOST_ITERATIONS = 10_000
_BLOCK_ENDED = re.compile(r"Successfully evaluating block (.*)(?:\n.*: Evaluating block (.*))?")
_NOT_STARTED = (126, 127)


class Ending(Enum):
    RAN = auto()
    #: The specification gives the model no result on these inputs.
    UNDEFINED = auto()
    UNSUPPORTED = auto()
    CRASHED = auto()


@dataclass(frozen=True)
class Attempt:
    """One set of inputs for a model."""

    name: str
    #: This returns input number N. Inputs can be large, so each is made only when it is needed.
    make_input: Callable[[int], Array]


@dataclass(frozen=True)
class Run:
    """The result of one attempt."""

    ending: Ending
    said: str = ""
    #: The number and the name of the op that the reference model stopped at.
    op: tuple[int, str] | None = None
    outputs: Sequence[Array] = ()


@dataclass(frozen=True, kw_only=True)
class ReferenceModel:
    toolchain: Toolchain
    ask: Ask
    level: str
    wants_outputs: bool

    def run(self, work: Mapping[Program, Sequence[Attempt]]) -> dict[Program, list[Run]]:
        """Run each program on its sets of inputs in order, until one of them gives a defined result."""
        if not work:
            return {}
        batch_command, batch = serializing.for_small_models(list(work), self.toolchain)
        files, commands = _Files(), [batch_command]
        files.add(serializing.BATCH, lambda: batch)
        for number, (program, attempts) in enumerate(work.items()):
            files.add(f"{number}.mlir", partial(bytes, program.model.content))
            commands.append(serializing.for_one_model(program, number, self.toolchain))
            for turn, attempt in enumerate(attempts):
                _add_inputs(files, program, attempt, number, turn)
                commands.append(self._evaluate(program, number, turn))
        with tempfile.TemporaryDirectory(prefix="proofmatrix-tosa-") as made:
            fetch = Path(made) if self.wants_outputs else None
            ask = partial(self.ask, files=files, in_workspace=self.toolchain.in_workspace, fetch=fetch)
            replies = iter(run_each(commands, ask)[1:])
            return {
                program: self._runs(
                    program, next(replies), [next(replies) for _ in attempts], Path(made, str(number))
                )
                for number, (program, attempts) in enumerate(work.items())
            }

    @property
    def command(self) -> str:
        assert self.toolchain.reference
        program = shlex.quote(self.toolchain.reference.program)
        # On a fatal error, the reference model attaches gdb to itself if it finds one on PATH.
        return f"PATH=/nonexistent {program} --terminate_early --tosa_level {self.level}"

    def _evaluate(self, program: Program, number: int, turn: int) -> str:
        last_output = f'"$made/{number}-{len(program.outputs) - 1}.npy"'
        command = f'{self.command} --test_desc "$given/{number}-{turn}.json" --output_dir "$made"'
        undefined = f"{_UNPREDICTABLE}|{_ILLEGAL}|{128 + signal.SIGFPE}"
        log_of_blocks = " -d OP -l MED" * ("tosa.while_loop" in program.answer.ops)
        steps = [
            f'[ -s "$given/{number}.tosa" ] && [ ! -e "$given/{number}.ended" ] || exit 0',
            f"{command}{log_of_blocks}; status=$?",
            # Only the full log names the op, and that is too large to write on every run.
            f"case $status in {undefined}) {command} -d GT -l INFO; exit;; esac",
            f': >"$given/{number}.ended"',
            f"[ ! -s {last_output} ] || printf written",
            "exit $status",
        ]
        return "; ".join(steps)

    def _runs(self, program: Program, serialized: Reply, replies: Sequence[Reply], stem: Path) -> list[Run]:
        if serialized.status:
            is_crash = serialized.status > 128 or serialized.status in _NOT_STARTED
            said = f"the serializer stopped with status {serialized.status}: {serialized.first_line}"
            if "unsupported tosa operator arith.constant" in serialized.stderr:
                said += f'\nhint: toolchain = "{MLIR}" turns arith.constant into tosa.const'
            return [Run(Ending.CRASHED if is_crash else Ending.UNSUPPORTED, said)]
        runs = []
        for reply in replies:
            runs.append(_read(reply))
            if runs[-1].ending is not Ending.UNDEFINED:
                break
        if runs[-1].ending is Ending.RAN and self.wants_outputs:
            outputs = [
                tensor.from_reference(Path(f"{stem}-{number}.npy").read_bytes())
                for number, tensor in enumerate(program.outputs)
            ]
            runs[-1] = replace(runs[-1], outputs=outputs)
        return runs


def _read(reply: Reply) -> Run:
    if reply.status == 0 and reply.stdout.endswith("written"):
        if _cut_a_loop_short(reply.stderr):
            said = (
                f"a loop did not end in {_MOST_ITERATIONS:,} iterations, where the reference model stops it"
            )
            return Run(
                Ending.UNSUPPORTED, f"{said}\nhint: give it inputs on which it ends sooner, with `vectors`"
            )
        return Run(Ending.RAN)
    rule, gave_up = _BROKEN_RULE.search(reply.stderr), _GAVE_UP.search(reply.stderr)
    breaks_a_rule = reply.status in (_UNPREDICTABLE, _ILLEGAL) and rule and not _ITS_OWN_LIMIT.search(rule[1])
    if breaks_a_rule or reply.status == 128 + signal.SIGFPE:
        ops = [(int(number), name) for number, name in _EVALUATING.findall(reply.stderr)]
        return Run(Ending.UNDEFINED, rule[1] if rule else "it divides by zero", ops[-1] if ops else None)
    if reply.status in (0, _UNPREDICTABLE, _ILLEGAL) or (reply.status == 128 + signal.SIGABRT and gave_up):
        said = gave_up[1] if gave_up else reply.first_line or "it wrote no output"
        return Run(Ending.UNSUPPORTED, f"the reference model could not run it: {said}")
    return Run(Ending.CRASHED, f"the reference model stopped with status {reply.status}: {reply.first_line}")


def _cut_a_loop_short(log: str) -> bool:
    """Return whether the reference model abandoned a loop at its limit of iterations.

    It does so silently, and writes outputs as if the loop had ended. In its log of blocks, the loop's body
    has then run as often as the limit allows, and the last run is not followed by the loop's condition.
    """
    ended = _BLOCK_ENDED.findall(log)
    counts = Counter(block for block, _ in ended)
    return any(
        counts[block] >= _MOST_ITERATIONS and following != block.replace("_body_region", "_cond_region")
        for block, following in ended
        if not re.search(r"_(?:cond|then|else)_region", block)
    )


class _Files(Mapping[str, bytes]):
    """Files whose content is made only while it is sent."""

    def __init__(self) -> None:
        self._makers: dict[str, Callable[[], bytes]] = {}

    def add(self, name: str, make: Callable[[], bytes]) -> None:
        self._makers[name] = make

    def __getitem__(self, name: str) -> bytes:
        return self._makers[name]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._makers)

    def __len__(self) -> int:
        return len(self._makers)


def _add_inputs(files: _Files, program: Program, attempt: Attempt, number: int, turn: int) -> None:
    def content(index: int) -> bytes:
        return program.inputs[index].file_of(attempt.make_input(index))

    names = [f"{number}-{turn}-{index}.npy" for index in range(len(program.inputs))]
    for index, name in enumerate(names):
        files.add(name, partial(content, index))
    files.add(f"{number}-{turn}.json", json.dumps(description_of(program, number, names)).encode)


def description_of(program: Program, number: int, input_files: Sequence[str]) -> dict[str, object]:
    """Return the test description that tells the reference model which files to read and write."""
    return {
        "tosa_file": f"{number}.tosa",
        "ifm_name": program.input_names,
        "ifm_file": input_files,
        "ofm_name": program.output_names,
        "ofm_file": [f"{number}-{index}.npy" for index in range(len(program.outputs))],
    }
