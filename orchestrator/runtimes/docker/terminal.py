"""Connect our standard input and output to those of a container."""

from __future__ import annotations

import os
import socket
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import docker
from docker.errors import APIError
from docker.utils.socket import STDERR, frames_iter


def attach_and_start(api: docker.APIClient, container: str) -> None:
    """Attach to a container and start it. Return when its output ends."""
    has_terminal = api.inspect_container(container)["Config"]["Tty"]
    stream = api.attach_socket(container, dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1))
    connection: Any = getattr(stream, "_sock", stream)
    connection.settimeout(None)
    api.start(container)
    if has_terminal:
        columns, lines = os.get_terminal_size()
        with suppress(APIError):
            api.resize(container, height=lines, width=columns)
    threading.Thread(target=_send_input, args=(connection,), daemon=True).start()
    with _raw_terminal() if has_terminal else nullcontext():
        for kind, output in frames_iter(stream, has_terminal):  # type: ignore[no-untyped-call]
            with open(2 if kind == STDERR else 1, "wb", closefd=False) as ours:
                ours.write(output)


def _send_input(connection: socket.socket) -> None:
    with suppress(OSError):
        while typed := os.read(0, 4096):
            connection.sendall(typed)
        connection.shutdown(socket.SHUT_WR)


@contextmanager
def _raw_terminal() -> Iterator[None]:
    settings = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, settings)
