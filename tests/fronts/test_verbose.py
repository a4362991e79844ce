"""`-v`, and what the command says when it cannot go on at all."""

import sys

import pytest

import orchestrator
from orchestrator.cli import listing, main

MATRIX = 'suite.s = { build = "echo building", run = "echo running", pass_env = "TOKEN" }'
SECRET = {"TOKEN": "a-secret-value"}


def test_verbose_logs_steps_and_commands_but_no_passed_value(any_project):
    any_project.matrix(MATRIX)
    output = any_project.run("-v", env=SECRET)
    assert "command: echo building" in output
    assert "command: echo running" in output
    assert "process: git " in output
    assert ("container engine: POST" in output) == ("PROOFMATRIX_RUNTIME" not in any_project.env)
    assert SECRET["TOKEN"] not in output


@pytest.mark.parametrize("flags", [[], ["-v"]])
def test_nox_logs_only_with_its_own_flag(host_project, flags):
    host_project.matrix(MATRIX)
    assert ("command: echo running" in host_project.nox(*flags)) == bool(flags)


@pytest.mark.parametrize("flags", [[], ["-v"]])
def test_a_bug_of_ours_is_named_as_one_and_verbose_shows_where(monkeypatch, capsys, flags):
    monkeypatch.setattr(listing, "main", lambda arguments: 1 / 0)
    monkeypatch.setattr("orchestrator.support.verbose.turn_on", lambda: None)
    assert main(["list", *flags]) == 3
    said = capsys.readouterr().err
    assert "ZeroDivisionError: division by zero\nhint: this is a bug in proofmatrix" in said
    assert ("Traceback" in said) == bool(flags)


def test_windows_is_told_to_use_wsl(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")
    assert main(["run"]) == 2
    assert "it needs WSL" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="it needs WSL"):
        orchestrator.register_sessions()
