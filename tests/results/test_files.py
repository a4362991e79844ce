"""Replacing files atomically, and removing trees."""

import os
import subprocess

import pytest

from orchestrator.support.files import remove_tree, replace_file, replacing


def test_a_write_that_fails_leaves_the_old_file_and_no_draft(tmp_path):
    (tmp_path / "f").write_text("old")
    with pytest.raises(OSError, match="disk"), replacing(tmp_path / "f") as stream:
        stream.write(b"half")
        raise OSError("the disk is full")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"f": "old"}


def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    (tmp_path / "real").touch(0o700)
    (tmp_path / "link").symlink_to("real")
    replace_file(tmp_path / "link", "né")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == "né".encode()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o700


def test_a_tree_deeper_than_any_path_is_removed_and_links_are_not_followed(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/file").touch()
    subprocess.run(["mkdir", "-p", "tree/" + "d/" * 3000], cwd=tmp_path, check=True)
    (tmp_path / "tree/d/link").symlink_to(tmp_path / "outside")
    (tmp_path / "tree/d").chmod(0o500)
    remove_tree(tmp_path / "tree")
    assert os.listdir(tmp_path) == ["outside"]  # noqa: PTH208
    assert (tmp_path / "outside/file").exists()
