"""The wheel `proofmatrix-tools`, its licences, and the archive of its sources."""

import hashlib
import os
import re
import subprocess
import sys
import tarfile
import zipfile
from pathlib import PurePosixPath

import pytest
import yaml

from tests.support import REPOSITORY

#: Text that a library leaves in a stripped program, by the name that the notice would give the library.
MARKS = {
    "glibc": b"GLIBC_TUNABLES",
    "GLib": b"G_MESSAGES_DEBUG",
    "libsysprof-capture": b"SYSPROF_CONTROL_FD",
    "libstdc++": b"terminate called",
    "Capstone": b"CS_ERR_OK",
    "Bochs": b"BX_IA_",
    "SoftFloat": b"softfloat_roundPackToF32",
    "zlib": b"incorrect header check",
    "PCRE2": b"\\ at end of pattern",
}


@pytest.fixture(scope="module")
def dist(engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release") / "dist"
    subprocess.run([sys.executable, "-m", "scripts.build_tools_wheel", folder], cwd=REPOSITORY, check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(dist):
    (path,) = dist.glob("*.whl")
    with zipfile.ZipFile(path) as opened:
        yield opened


def licences_in(wheel):
    parts = (name.partition(".dist-info/licenses/") for name in wheel.namelist())
    return {path: wheel.read(folder + between + path).decode() for folder, between, path in parts if path}


def test_the_notice_names_the_libraries_that_are_linked_and_no_other(wheel):
    linked = set()
    for name in wheel.namelist():
        if (content := wheel.read(name)).startswith(b"\x7fELF"):
            linked |= {library for library, mark in MARKS.items() if mark in content}
    notice = licences_in(wheel)["NOTICE.md"]
    assert linked == {library for library in MARKS if library in notice}


def test_the_wheel_has_each_text_that_the_notice_names(wheel):
    licences = licences_in(wheel)
    rows = re.findall(r"(?m)^\|.*\|.*\| (.*) \| `(.*)` \|$", licences["NOTICE.md"])
    assert len(rows) == 9
    for _, path in rows:
        texts = [text for name, text in licences.items() if name.startswith(path)]
        assert texts and all(len(text) > 200 for text in texts), path
    assert "GCC RUNTIME LIBRARY EXCEPTION" in licences["gcc.copyright"]
    assert "BSD-2-Clause-Patent" in licences["sysprof.copyright"]
    assert {"common-licenses/GPL-3", "common-licenses/LGPL-2.1", "qemu/COPYING"} <= licences.keys()


def test_the_archive_has_the_exact_sources(dist, wheel):
    (path,) = dist.glob("*-sources.tar")
    assert path.name in licences_in(wheel)["NOTICE.md"]
    with tarfile.open(path) as archive:
        files = {
            each.name.partition("/")[2]: archive.extractfile(each).read() for each in archive if each.isfile()
        }
    digests = {hashlib.sha256(content).hexdigest() for content in files.values()}
    for recipe in "translator/borrowed/bochs/fetch-bochs.sh", "qemu/fetch-qemu.sh", "qemu/build-capstone.sh":
        assert re.search(r"sha256=(\w{64})", files[recipe].decode())[1] in digests, recipe
    described = {
        PurePosixPath(name).name.partition("_")[0]: files[name] for name in files if name.endswith(".dsc")
    }
    assert described.keys() == {"glibc", "glib2.0", "sysprof"}
    for description in described.values():
        parts = re.findall(r"(?m)^ (\w{64}) ", description.decode())
        assert parts and set(parts) <= digests
    for name in wheel.namelist():
        if ours := name.partition("/sources/")[2]:
            assert files[ours] == wheel.read(name)


@pytest.mark.parametrize("exists", [True, False])
def test_the_release_gets_the_sources_before_the_wheel(dist, tmp_path, exists):
    steps = yaml.safe_load((REPOSITORY / ".github/workflows/tools.yml").read_text())["jobs"]["publish"][
        "steps"
    ]
    (tmp_path / "gh").write_text(f'#!/bin/sh\necho "$*"\n[ "$2" != view ] || {str(exists).lower()}\n')
    (tmp_path / "gh").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.defpath}", "GITHUB_REF_NAME": "v1"}
    calls = subprocess.check_output(["bash", "-ec", steps[-1]["run"]], cwd=dist.parent, env=env, text=True)
    assert ("release create v1" in calls) != exists
    uploaded = re.findall(r"release upload v1 --clobber dist/(.*)", calls)
    assert sorted(uploaded) == sorted(path.name for path in dist.iterdir()) and uploaded[-1].endswith(".whl")


def test_the_wheel_stands_in_for_the_engine_only_where_its_sources_match(docker_project, wheel, tmp_path):
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--target", site]
    subprocess.run([*pip, wheel.filename], check=True)
    env = {
        "PYTHONPATH": str(site),
        "DOCKER_HOST": f"unix://{tmp_path}/none",
        "PROOFMATRIX_CACHE": str(tmp_path / "cache"),
    }
    docker_project.call("try", "--tier", "hsw", "--", "true", env=env, expect=0)
    for launcher in list(site.glob("proofmatrix_tools/*/launch")):
        launcher.parent.rename(f"{launcher.parent}-older")
    output = docker_project.call("try", "--tier", "hsw", "--", "true", env=env, expect=4)
    assert "has no translator tool that matches" in output
