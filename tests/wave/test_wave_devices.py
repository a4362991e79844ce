"""Test how a device is chosen from what the probe prints."""

import json
from types import SimpleNamespace

import pytest

from orchestrator.axes.wave import WaveAxis, devices
from orchestrator.errors import BrokenError, UnavailableError
from orchestrator.model import Cell, Image, Plan, Settings
from orchestrator.runtimes.docker import gpus

SITE = SimpleNamespace(in_container=True, environ={})


def answer(*rows, libc="glibc 2.41"):
    usual = {"driver": "d", "type": "gpu", "cooperative_matrix": True, "sizes": [32], "lanes": [32]}
    return "\n".join(
        [libc, "a driver's warning", *(json.dumps(usual | {"identity": r["name"]} | r) for r in rows)]
    )


OURS = {"name": "llvmpipe proofmatrix", "type": "cpu"}
INTEL = {"name": "Intel Arc", "sizes": [8, 16], "lanes": []}
RADEON = {"name": "AMD Radeon", "sizes": [32, 64]}


@pytest.mark.parametrize(
    ("wanted", "name"), [("gpu", "AMD Radeon"), ("radeon", "AMD Radeon"), ("software", OURS["name"])]
)
def test_the_device_is_the_first_named_that_runs_the_size(wanted, name):
    assert devices.choose(answer(OURS, INTEL, RADEON), wanted, [32]).name == name


@pytest.mark.parametrize(
    ("text", "wanted", "error", "words"),
    [
        (answer(OURS, INTEL, RADEON), "intel", UnavailableError, "Intel Arc has 8, 16"),
        (answer(OURS), "gpu", UnavailableError, "this machine has no GPU"),
        (answer(RADEON | {"lanes": [16]}), "gpu", UnavailableError, "measured 16"),
        (answer(OURS | {"lanes": [16]}), "software", BrokenError, "measured 16"),
        (answer(RADEON), "software", BrokenError, "did not load"),
        (answer(libc="glibc 2.36"), "software", UnavailableError, "its image has glibc 2.36"),
        (answer(RADEON, libc="glibc 2.34"), "gpu", UnavailableError, "needs glibc 2.35"),
        (answer(), "gpu", UnavailableError, r"no device \(a driver's warning\)"),
    ],
)
def test_there_is_no_fallback(text, wanted, error, words):
    with pytest.raises(error, match=words):
        devices.choose(text, wanted, [32])


def test_a_range_needs_every_size_to_be_true():
    assert devices.choose(answer(RADEON | {"lanes": [32, 64]}), "gpu", [32, 64]).name == RADEON["name"]
    with pytest.raises(UnavailableError, match="claims 64 lanes, but a test shader measured 32"):
        devices.choose(answer(RADEON | {"lanes": [32, 32]}), "gpu", [32, 64])


def test_doctor_lists_only_gpus_with_their_sizes():
    assert devices.describe_gpus(answer(OURS, RADEON)) == "AMD Radeon: sizes 32, 64"
    assert "finds no GPU" in devices.describe_gpus(answer(OURS))
    assert "doctor --build" in devices.describe_gpus(None)


def test_a_gpu_does_not_need_the_software_drivers_glibc():
    assert devices.choose(answer(RADEON, libc="glibc 2.35"), "gpu", [32]).name == RADEON["name"]


def test_a_gpu_is_probed_with_the_passed_variables_that_find_its_driver_and_no_others():
    settings = Settings(run=":", options={"device": "gpu"})
    cell = Cell(id="s(32)", slug="s-32", suite="s", axes={"wave": "32"}, settings=settings)
    plan = Plan(image=Image(base="b"), passed_env={"VK_DRIVER_FILES": "/card.json", "TOKEN": "secret"})
    (probe,) = WaveAxis().plan(cell, plan, SITE).probes
    assert "VK_DRIVER_FILES=/card.json" in probe.script
    assert "secret" not in probe.script


def test_a_container_gets_the_gpus_that_are_there(tmp_path, monkeypatch):
    monkeypatch.setattr(gpus, "DEVICES", tmp_path)
    assert gpus.gpu_access() == {}
    node = tmp_path / "dri/renderD128"
    node.parent.mkdir()
    node.touch()
    (tmp_path / "nvidiactl").touch()
    access = gpus.gpu_access()
    assert (access["devices"], access["group_add"]) == ([f"{node}:{node}:rw"], [str(node.stat().st_gid)])
    assert access["device_requests"][0].capabilities == [["gpu"]]
