"""Write hints for a model that the validator refused or could not read."""

from __future__ import annotations

import re

from orchestrator.axes.tosa.answers import Answer
from orchestrator.axes.tosa.models import Model
from orchestrator.axes.tosa.toolchains import DEFAULT, MLIR, NEWER

CRASH = "try another `toolchain`; if the exit status is 137, the tool was killed, so raise `memory`"
NOT_EXECUTABLE = "move the model to a suite without `execute` and `vectors`, which only validates it"
DYNAMIC_SHAPE = (
    "pin the dynamic dimension when you export the model; if it is the batch size, pin_batch = true does that"
)

# The dialects of LLVM that a half-lowered model may hold. Those of TensorFlow, Torch or ONNX are not in it.
_IN_LLVM = {"affine", "arith", "bufferization", "builtin", "cf", "complex", "func", "index", "linalg", "math"}
_IN_LLVM |= {"memref", "ml_program", "quant", "scf", "shape", "tensor", "tosa", "ub", "vector"}
_UNKNOWN_DIALECT = re.compile(r"[Dd]ialect `\w+' not found|dialect '\w+' is unknown|unregistered dialect")
_NAMED_DIALECT = re.compile(r"[Dd]ialect [`'](\w+)'|`[!#]\"?(\w+)")
_DIALECT_OF_AN_OP = re.compile(rb'^[ \t]*%[^=\n]*= *"?(\w+)\.', re.MULTILINE)
_LATER_THAN_LLVM_22 = b"!tosa.block_scaled"
_NEWER_SYNTAX = re.compile(rb"tosa\.\w+ [^\n{]*\b(?:axis|pad|stride|perms|rounding_mode)[(<]")
_OLDER_SYNTAX = re.compile(rb'"tosa\.const"\(\) *<?\{value =|quantization_info|new_shape =|double_round =')


def for_refusal(answer: Answer) -> str | None:
    dynamic = any("dimension cannot be dynamic" in error.message for error in answer.errors)
    return DYNAMIC_SHAPE if dynamic else None


def for_unreadable(toolchain: str, model: Model, message: str) -> str:
    """Return the hint for a model that cannot be read. It names another toolchain only if that may help."""
    if "inferable dimension" in message:
        return DYNAMIC_SHAPE
    if model.is_flatbuffer:
        if not toolchain.startswith("tosa-tools"):
            return f'only tosa-tools reads flatbuffers; try toolchain = "{DEFAULT}"'
        return "set toolchain to the release of tosa-tools that matches the program that wrote the file"
    if _OLDER_SYNTAX.search(model.content):
        return "the model has the syntax from before TOSA 1.0; export it again with a current converter"
    if _UNKNOWN_DIALECT.search(message):
        return _for_unknown_dialect(toolchain, model, message)
    if toolchain != NEWER and _NEWER_SYNTAX.search(model.content):
        return f'the model has the newer syntax for attributes; try toolchain = "{NEWER}"'
    if toolchain != DEFAULT:
        return f'the syntax differs between releases; try toolchain = "{DEFAULT}"'
    return "correct the model; if it is valid, set toolchain to the path of the mlir-opt that wrote it"


def _for_unknown_dialect(toolchain: str, model: Model, message: str) -> str:
    """The tool names at most the first dialect that it lacks, so the model's other ops are looked at too."""
    used = {"".join(names) for names in _NAMED_DIALECT.findall(message)}
    used |= {name.decode() for name in _DIALECT_OF_AN_OP.findall(model.content)}
    others = sorted(used - {"tosa", "func", "builtin"})
    if foreign := [name for name in others if name not in _IN_LLVM]:
        return f"the model still uses the {foreign[0]} dialect; convert it to TOSA first"
    if not others or toolchain.startswith("mlir") or _LATER_THAN_LLVM_22 in model.content:
        return "convert all of the model to TOSA, or set toolchain to the path of an mlir-opt that reads it"
    return f'toolchain = "{MLIR}" has the other dialects of LLVM, such as {others[0]}'
