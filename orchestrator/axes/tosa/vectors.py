"""Read the user's test vectors. Each model has a folder of `input-N.npy` and `output-N.npy`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from orchestrator.axes.tosa import run_writes
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.programs import Program
from orchestrator.axes.tosa.tensors import Array, TensorType, WrongArray, shape_in
from orchestrator.model import Cell, Outcome
from orchestrator.support.text import listed


class WrongVectors(Exception):
    """A file of the vectors is missing, or does not fit the model."""


class Vectors:
    def __init__(self, cell: Cell, outcome: Outcome, models: Iterable[Model]) -> None:
        self._folder: PurePosixPath = cell.settings.options["vectors"]
        self._run_writes_outputs = run_writes.OUTPUTS in run_writes.kinds_of(cell)
        self._outcome = outcome
        self._names: dict[PurePosixPath, list[str]] = defaultdict(list)
        for path in map(PurePosixPath, [*outcome.paths(), *outcome.links]):
            self._names[path.parent].append(path.name)
        self._owners: dict[PurePosixPath, list[Model]] = defaultdict(list)
        for model in models:
            self._owners[self._folder_of(model)].append(model)

    def inputs(self, program: Program) -> list[Array] | None:
        """Return the model's inputs, or None if it has no input files and so takes seeded ones."""
        folder = self._folder_of(program.model)
        if others := [model.label for model in self._owners[folder] if model is not program.model]:
            raise WrongVectors(
                f"{folder} would hold the vectors of {others[0]} too\nhint: rename one of the models"
            )
        if not self.has_inputs(program.model):
            return None
        inputs = self._read_all(folder, "input", program.inputs)
        for number, (array, tensor) in enumerate(zip(inputs, program.inputs, strict=True)):
            if tensor.element.bits:
                least, greatest = tensor.element.limits
                if array.min() < least or array.max() > greatest:
                    cause = f"has values outside {least} to {greatest}, the range of {tensor.name}"
                    raise WrongVectors(f"{folder}/input-{number}.npy {cause}")
        return inputs

    def has_inputs(self, model: Model) -> bool:
        return any(name.lower().startswith("input") for name in self._names[self._folder_of(model)])

    def had_inputs_before_run(self, program: Program) -> bool:
        return f"{self._folder_of(program.model)}/input-0.npy" in self._outcome.already_there

    def input_files(self, program: Program, inputs: Sequence[Array]) -> dict[str, bytes]:
        """Return the path and the content of each file that would hold these inputs."""
        folder, files = self._folder_of(program.model), {}
        for number, tensor in enumerate(program.inputs):
            files[f"{folder}/input-{number}.npy"] = tensor.file_of(inputs[number])
        return files

    def output_files(self, program: Program) -> dict[str, bytes]:
        paths = [self.name_of_output(program, number) for number in range(len(program.outputs))]
        return {path: (self._outcome.files / path).read_bytes() for path in paths}

    def holds(self, files: Mapping[str, bytes]) -> bool:
        """Return whether each of these files is there, with exactly this content."""
        found = {self._outcome.files / path: content for path, content in files.items()}
        return all(path.is_file() and path.read_bytes() == content for path, content in found.items())

    def batch(self, model: Model, argument: int) -> int:
        """Return the first dimension of an input file, or 1. A faulty file is reported when it is used."""
        path = self._outcome.files / self._folder_of(model) / f"input-{argument}.npy"
        try:
            shape = shape_in(path.read_bytes())
        except (OSError, WrongArray):
            return 1
        return max(shape[0], 1) if shape else 1

    def outputs(self, program: Program) -> list[Array]:
        return self._read_all(self._folder_of(program.model), "output", program.outputs)

    def name_of_output(self, program: Program, number: int) -> str:
        return f"{self._folder_of(program.model)}/output-{number}.npy"

    def keep(self, program: Program, inputs: Sequence[Array], outputs: Sequence[Array]) -> Path:
        """Save the inputs and the reference model's outputs, and return their place in the cell's folder."""
        kept = self._outcome.evidence / "tosa" / self._folder_of(program.model).name
        kept.mkdir(parents=True, exist_ok=True)
        for role, tensors, arrays in (
            ("input", program.inputs, inputs),
            ("output", program.outputs, outputs),
        ):
            for number, tensor in enumerate(tensors):
                (kept / f"{role}-{number}.npy").write_bytes(tensor.file_of(arrays[number]))
        return kept.relative_to(self._outcome.evidence.parent)

    def _folder_of(self, model: Model) -> PurePosixPath:
        """Return the model's folder. That of a chunk is named after its function, or else its number."""
        stem = PurePosixPath(model.file).stem
        if not model.chunk:
            return self._folder / stem
        by_function = [self._folder / f"{stem}#@{name}" for name, _ in model.functions]
        return next(filter(self._names.get, by_function), self._folder / f"{stem}#{model.chunk}")

    def _read_all(self, folder: PurePosixPath, role: str, tensors: Sequence[TensorType]) -> list[Array]:
        wanted = [f"{role}-{number}.npy" for number in range(len(tensors))]
        arrays = [self._read(folder / name, tensor) for name, tensor in zip(wanted, tensors, strict=True)]
        for name in self._names[folder]:
            if re.fullmatch(rf"{role}-\d+\.npy", name) and name not in wanted:
                count = f"{len(tensors)} {role}{'s' * (len(tensors) != 1)}"
                raise WrongVectors(f"{folder / name} should not exist, since the model has only {count}")
        return arrays

    def _read(self, path: PurePosixPath, tensor: TensorType) -> Array:
        must_be_new = self._run_writes_outputs and path.name.startswith("output")
        if str(path) in self._outcome.links:
            raise WrongVectors(run_writes.describe_bad_link(str(path), must_be_new=must_be_new))
        if path.name not in self._names[path.parent]:
            raise WrongVectors(self._describe_missing(path, must_be_new=must_be_new))
        try:
            return tensor.from_user((self._outcome.files / path).read_bytes())
        except WrongArray as error:
            raise WrongVectors(f"{path} {error}") from None

    def _describe_missing(self, path: PurePosixPath, *, must_be_new: bool) -> str:
        present = listed(self._names[path.parent], most=6)
        hints = [f"the folder has {present}, and the files are numbered from 0"] if present else []
        if must_be_new:
            hints.append(
                "old outputs are removed before `run` starts. If yours are expected answers that you commit, "
                'set run_writes = [], or run_writes = "models" if `run` writes the models'
            )
        elif not present:
            hints.append("check that `inputs` includes it and that git does not ignore it")
        cause = f"`run` did not write {path}" if must_be_new else f"{path} is missing"
        return f"{cause}\nhint: {'; '.join(hints)}"
