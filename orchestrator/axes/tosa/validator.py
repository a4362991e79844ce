"""Run the validator on many models and targets at once.

Starting the tool takes far longer than checking a small model, so text models go through it as chunks of one
file. Each is followed by a chunk that cannot be parsed, whose error marks the end of that model's errors.
"""

from __future__ import annotations

import itertools
import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from orchestrator.axes.tosa.answers import Answer, Crash, Diagnostic
from orchestrator.axes.tosa.commands import Reply, run_each
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.targets import Target
from orchestrator.axes.tosa.toolchains import Toolchain
from orchestrator.model import Ask

Questions = Mapping[Target, Sequence[Model]]
Answers = Mapping[tuple[Model, Target], Answer]

_BATCH_BYTES = 8 << 20
# The tool counts the lines of the whole file again for each chunk.
_MOST_IN_A_BATCH = 200
_ALWAYS = "-mlir-print-op-on-diagnostic=false -mlir-disable-threading"
_GENERIC = "-mlir-print-op-generic -mlir-print-debuginfo -mlir-print-local-scope"
_PRINTING = f"{_GENERIC} -mlir-elide-elementsattrs-if-larger=16 -mlir-elide-resource-strings-if-larger=16"
# Bytecode is quicker to write than text, unless it would have to hold the weights.
_NOT_PRINTING = "-emit-bytecode -elide-resource-data-from-bytecode -o /dev/null"
_ERROR = re.compile(r"^(?:(?P<file>\S[^\n]*?):(?P<line>\d+)(?::\d+)?: )?error: (?P<message>.*)", re.MULTILINE)
_KNOWN = re.compile(r"supported extensions are: (.*)")


class NoValidator(Exception):
    """The program did not answer as a validator does. `missing` says that it could not be started."""

    def __init__(self, said: str, *, missing: bool) -> None:
        super().__init__(said)
        self.missing = missing


@dataclass(frozen=True)
class _Call:
    file: str
    models: Sequence[Model]
    target: Target


class Validator:
    def __init__(self, toolchain: Toolchain, ask: Ask, print_only: Target | None = None) -> None:
        """If `print_only` is given, answers for other targets hold only their errors, which saves time."""
        self._toolchain, self._ask, self._print_only = toolchain, ask, print_only
        # The mark is random, so no text in a model can be mistaken for the end of its answer.
        self._mark = f"proofmatrix_{os.urandom(8).hex()}"
        self._split = f"// {self._mark}_split"
        #: The extensions that the tool knows, once it has been asked anything.
        self.known: frozenset[str] = frozenset()

    def validate(self, *questions: Questions) -> Answers:
        asked: dict[Target, list[Model]] = {}
        for target, models in (item for question in questions for item in question.items()):
            asked.setdefault(target, []).extend(models)
        answers = self._round([(batch, t) for t, models in asked.items() for batch in _batches(models)])
        # A model that crashes the tool also loses the answers for the rest of its batch.
        if lost := [([m], t) for t, models in asked.items() for m in models if (m, t) not in answers]:
            answers |= self._round(lost)
        return answers

    def in_generic_form(self, models: Sequence[Model]) -> dict[Model, str]:
        """Return each model that the tool can read, with all its constants."""
        if not models:
            return {}
        files = {f"{number}.mlir": model.content for number, model in enumerate(models)}
        commands = [
            f"{shlex.quote(self._toolchain.program)} {_source(model, file)} {_ALWAYS} {_GENERIC}"
            for model, file in zip(models, files, strict=True)
        ]
        replies = run_each(
            commands, partial(self._ask, files=files, in_workspace=self._toolchain.in_workspace)
        )
        return {model: reply.stdout for model, reply in zip(models, replies, strict=True) if not reply.status}

    def _round(self, batches: Sequence[tuple[list[Model], Target]]) -> dict[tuple[Model, Target], Answer]:
        names = {models: f"{n}.mlir" for n, models in enumerate(dict.fromkeys(tuple(b) for b, _ in batches))}
        calls = [_Call(names[tuple(models)], models, target) for models, target in batches]
        program = shlex.quote(self._toolchain.program)
        commands = [f"{program} -tosa-attach-target=extensions=bogus /dev/null", *map(self._command, calls)]
        files = {name: self._content(models) for models, name in names.items()}
        first, *replies = run_each(
            commands, partial(self._ask, files=files, in_workspace=self._toolchain.in_workspace)
        )
        self._learn_extensions(first)
        return {
            (model, call.target): answer
            for call, reply in zip(calls, replies, strict=True)
            for model, answer in self._answers(call, reply)
        }

    def _learn_extensions(self, reply: Reply) -> None:
        if not (found := _KNOWN.search(reply.stderr + reply.stdout)):
            said = reply.first_line or f"nothing, with status {reply.status}"
            raise NoValidator(said, missing=reply.status in (126, 127))
        self.known = frozenset(re.findall(r"\w+", found[1]))

    def _command(self, call: _Call) -> str:
        source = _source(call.models[0], call.file)
        if len(call.models) > 1:
            marker = shlex.quote(self._split)
            source += f" -split-input-file={marker} -output-split-marker={marker}"
        # The order matters: otherwise the model would be validated against a default target.
        passes = (
            f"-tosa-attach-target={shlex.quote(call.target.options)} -tosa-validate=strict-op-spec-alignment"
        )
        printing = _PRINTING if self._print_only in (None, call.target) else _NOT_PRINTING
        return f"{shlex.quote(self._toolchain.program)} {source} {passes} {_ALWAYS} {printing}"

    def _content(self, models: Sequence[Model]) -> bytes:
        if len(models) == 1:
            return models[0].content
        end = f"\n{self._split}\n{self._mark}_end\n{self._split}\n".encode()
        return b"".join(model.content + end for model in models)

    def _answers(self, call: _Call, reply: Reply) -> Iterator[tuple[Model, Answer]]:
        if len(call.models) == 1:
            yield call.models[0], _only_answer(call, reply)
            return
        complaints = re.split(rf"^.*error: .*{self._mark}_end.*$", reply.stderr, flags=re.MULTILINE)[:-1]
        if len(complaints) != len(call.models) or reply.status != 1:
            return
        lines_before = 0
        outputs = itertools.chain(reply.stdout.split(self._split)[::2], itertools.repeat(""))
        for model, output, complaint in zip(call.models, outputs, complaints, strict=False):
            offset = model.first_line - 1 - lines_before
            yield model, Answer(_errors(complaint, model, call.file, offset), output, offset)
            lines_before += model.content.count(b"\n") + 4


def _source(model: Model, file: str) -> str:
    path = f'"$given/{file}"'
    return f"/dev/null -tosa-deserialize=tosa-flatbuffer-filename={path}" if model.is_flatbuffer else path


def _only_answer(call: _Call, reply: Reply) -> Answer:
    (model,) = call.models
    errors = _errors(reply.stderr, model, call.file, model.first_line - 1)
    if reply.status and not errors:
        kind = Crash if reply.status > 128 else Diagnostic
        errors = (kind(model.name, f"the validator stopped with status {reply.status}: {reply.first_line}"),)
    return Answer(errors, reply.stdout, model.first_line - 1)


def _errors(said: str, model: Model, file: str, line_offset: int) -> tuple[Diagnostic, ...]:
    def diagnostic(found: re.Match[str]) -> Diagnostic:
        message, source = found["message"].strip(), found["file"]
        if source and source.endswith(f"/{file}"):
            line = int(found["line"]) + line_offset
            known_line = line if line >= model.first_line else None
            return Diagnostic(model.place(known_line), message, known_line)
        if source == model.file:
            return Diagnostic(model.place(int(found["line"])), message)
        # The model's own loc() attributes point at whatever it was made from.
        is_own = source and source != "<unknown>"
        return Diagnostic(f"{model.name} (from {source}:{found['line']})" if is_own else model.name, message)

    return tuple(map(diagnostic, _ERROR.finditer(said)))


def _batches(models: Sequence[Model]) -> list[list[Model]]:
    batches = [[model] for model in models if not model.is_text]
    room = 0
    for model in (model for model in models if model.is_text):
        if len(model.content) >= room or len(batches[-1]) == _MOST_IN_A_BATCH:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(model)
        room -= len(model.content)
    return batches
