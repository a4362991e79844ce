"""Write the lines that register the matrix's sessions, for a new noxfile or the end of the user's."""

from __future__ import annotations

import ast
from pathlib import Path

from orchestrator.errors import UsageError

_CALL = "register_sessions"


class Noxfile:
    def __init__(self, matrix_file: Path) -> None:
        self.path = matrix_file.with_name("noxfile.py")
        self._argument = "" if matrix_file.name == "matrix.toml" else ascii(matrix_file.name)
        self.content = self._read()
        self._nodes = list(ast.walk(self._parse()))

    @property
    def registers(self) -> bool:
        called = (node.func for node in self._nodes if isinstance(node, ast.Call))
        return any(ast.unparse(function).rpartition(".")[2] == _CALL for function in called)

    @property
    def session_names(self) -> set[str]:
        """Return every name that one of the user's sessions may have."""
        names = set()
        for node in self._nodes:
            match node:
                case ast.FunctionDef(name=name, decorator_list=[_, *_]):
                    names.add(name)
                case ast.keyword(arg="name", value=ast.Constant(value=str(name))):
                    names.add(name)
        return names

    def addition(self) -> bytes:
        call = f"orchestrator.{_CALL}({self._argument})\n"
        if not self.content:
            return f"import orchestrator\n\n{call}".encode()
        gap = "\n\n" if self.content.endswith(b"\n") else "\n\n\n"
        text = f"{gap}import orchestrator  # noqa: E402\n\n{call}"
        return text.replace("\n", "\r\n" if b"\r\n" in self.content else "\n").encode()

    def _read(self) -> bytes:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return b""
        except OSError as error:
            raise UsageError(
                f"cannot read {self.path}: {error.strerror}", "make it a readable file"
            ) from None

    def _parse(self) -> ast.Module:
        try:
            return ast.parse(self.content)
        except (SyntaxError, ValueError) as error:
            place = f"{self.path.name}:{getattr(error, 'lineno', None) or 1}"
            cause = f"{place}: this is not valid Python: {error.args[0]}"
            raise UsageError(cause, "correct it, and run init again; nothing was written") from None
