"""Convert between TOSA's types, numpy arrays and the `.npy` files of users and the reference model."""

from __future__ import annotations

import io
import math
import re
import threading
from dataclasses import dataclass
from functools import cached_property
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy

Array = np.ndarray[Any, Any]

_TENSOR = re.compile(r"tensor<(?P<shape>(?:[\d?*]+x)*)(?P<element>.+)>")
# ml_dtypes gives float8_e5m2 a name in the header that numpy cannot read back.
_UNREADABLE_E5M2 = b"'descr': '<f1'"
# numpy parses a header with `ast`, which some releases of Python break when two threads use it at once.
_PARSING = threading.Lock()


class UnsupportedType(Exception):
    """The reference model cannot take or give a value of this type."""


class WrongArray(Exception):
    """A file does not hold a tensor of the expected type. The message is shown after the file's name."""


@dataclass(frozen=True)
class Element:
    #: The type's name in numpy, or else in ml_dtypes.
    name: str
    #: The type's name in a test description.
    tosa_name: str
    #: How the reference model names the type in a file's header.
    header: str
    #: The width of an integer that is narrower than its dtype.
    bits: int | None = None
    #: The default relative tolerance of a float.
    rtol: float | None = None
    #: The least normal value of a float whose subnormal values may be flushed to zero.
    least_normal: float = 0

    @property
    def is_raw(self) -> bool:
        """Return whether numpy lacks this type, in which case files hold its bit patterns."""
        return self.rtol is not None and self.name not in ("float16", "float32")

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if not self.is_raw:
            return np.dtype(self.name)
        # It takes most of a second to import, and few models need it.
        import ml_dtypes

        raw: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.name))
        return raw

    @property
    def limits(self) -> tuple[int, int]:
        """Return the least and greatest value of an integer type. TOSA leaves -8 out of its 4-bit type."""
        if self.dtype.kind == "b":
            return 0, 1
        if self.bits:
            return -(1 << self.bits - 1) + (self.bits == 4), (1 << self.bits - 1) - 1
        return int(np.iinfo(self.dtype).min), int(np.iinfo(self.dtype).max)


ELEMENTS = {
    "i1": Element("bool", "BOOL", "|b1"),
    "i4": Element("int8", "INT4", "|i1", bits=4),
    "i8": Element("int8", "INT8", "|i1"),
    "i16": Element("int16", "INT16", "<i2"),
    "i32": Element("int32", "INT32", "<i4"),
    "i48": Element("int64", "INT48", "<i8", bits=48),
    "i64": Element("int64", "INT64", "<i8"),
    "f32": Element("float32", "FP32", "<f4", rtol=1e-4, least_normal=2**-126),
    "f16": Element("float16", "FP16", "<f2", rtol=2**-8, least_normal=2**-14),
    "bf16": Element("bfloat16", "BF16", "<V2", rtol=2**-6, least_normal=2**-126),
    "f8E4M3FN": Element("float8_e4m3fn", "FP8E4M3", "<V1", rtol=2**-3),
    "f8E5M2": Element("float8_e5m2", "FP8E5M2", "|u1", rtol=2**-2),
}


@dataclass(frozen=True)
class TensorType:
    #: The type as MLIR writes it, such as `tensor<4xf32>`.
    name: str
    shape: tuple[int, ...]
    element: Element

    @classmethod
    def parse(cls, name: str) -> TensorType:
        found = _TENSOR.fullmatch(name)
        if not found or not (element := ELEMENTS.get(found["element"])):
            raise UnsupportedType(f"the reference model cannot read or write the type {name} as an .npy file")
        if re.search(r"[?*]", found["shape"]):
            hint = "pin the dynamic dimension when you export the model"
            raise UnsupportedType(
                f"the reference model needs static shapes, and {name} is dynamic\nhint: {hint}"
            )
        return cls(name, tuple(map(int, found["shape"].split("x")[:-1])), element)

    @property
    def size_in_bytes(self) -> int:
        return math.prod(self.shape) * self.element.dtype.itemsize

    def from_user(self, content: bytes) -> Array:
        """Read a user's file, which must have exactly this shape and element type."""
        array, element = _read(content), self.element
        if array.shape != self.shape:
            raise WrongArray(f"has the shape {array.shape}, but {self.name} needs {self.shape}")
        size = element.dtype.itemsize
        allowed = [np.dtype(f"V{size}"), np.dtype(f"u{size}")] if element.is_raw else [element.dtype]
        native = array.dtype.newbyteorder("=")
        if native not in allowed:
            bit_patterns = f", or its bit patterns as {allowed[-1]}" * element.is_raw
            raise WrongArray(f"holds {native}, but {self.name} needs {element.dtype}{bit_patterns}")
        return array.astype(native).view(element.dtype)

    def from_reference(self, content: bytes) -> Array:
        return _read(content).view(self.element.dtype).reshape(self.shape)

    def file_of(self, array: Array) -> bytes:
        """Return an `.npy` file that both numpy and the reference model read."""
        stream = io.BytesIO()
        header = {"descr": self.element.header, "fortran_order": False, "shape": array.shape}
        npy.write_array_header_1_0(stream, header)
        return stream.getvalue() + array.tobytes()


def shape_in(content: bytes) -> tuple[int, ...]:
    shape: tuple[int, ...] = _read(content).shape
    return shape


def _read(content: bytes) -> Array:
    if not content.startswith(npy.MAGIC_PREFIX):
        if content.startswith(b"version https://git-lfs"):
            raise WrongArray("is a Git LFS pointer\nhint: run `git lfs pull`")
        raise WrongArray("is not an .npy file\nhint: write it with numpy.save")
    try:
        stream = io.BytesIO(content[:128].replace(_UNREADABLE_E5M2, b"'descr': '|u1'") + content[128:])
        with _PARSING:
            array = npy.read_array(stream, allow_pickle=False)
    except (ValueError, TypeError, OverflowError, MemoryError, SyntaxError, TokenError) as error:
        if "allow_pickle" in str(error):
            hint = "save an array of numbers, not of objects"
            raise WrongArray(f"holds pickled objects, which are never loaded\nhint: {hint}") from None
        raise WrongArray(f"is a damaged .npy file: {str(error)[:200]}\nhint: write it again") from None
    if stream.read(1):
        raise WrongArray("has more data after its array\nhint: save one array in each file")
    return array
