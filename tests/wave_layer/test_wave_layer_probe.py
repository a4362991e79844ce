"""The probe, and what both programs ask of a base."""

import re

import pytest


@pytest.mark.parametrize("size", [4, 32, 128])
def test_lanes_are_measured(shell, size):
    (device,) = shell(f"probe {size}", lanes=size, layer=False).devices
    assert device["identity"].startswith(device["name"])
    assert device["driver"] in device["identity"]
    assert (device["type"], device["sizes"], device["lanes"]) == ("cpu", [size], [size])
    assert device["cooperative_matrix"] is (size == 32)


def test_each_size_of_a_range_is_measured(shell):
    (device,) = shell("probe 8..32", lanes=64, layer=False, LVP_MIN_SUBGROUP_SIZE=4).devices
    assert (device["sizes"], device["lanes"]) == ([4, 8, 16, 32, 64], [8, 16, 32])


def test_a_false_claim_shows_in_the_lanes(shell):
    run = shell("probe 32", lanes=16, layer=False, spy=True)
    (device,) = run.devices
    assert (device["sizes"], device["lanes"]) == ([16, 32, 64], [16])
    assert run.said("required") == ["32"]


def test_a_size_that_is_not_claimed_is_not_measured(shell):
    (device,) = shell("probe 128", layer=False).devices
    assert (device["sizes"], device["lanes"]) == ([8], [])


def test_a_device_that_cannot_run_the_shader_has_no_lanes(shell):
    run = shell("probe 32", layer=False, spy=True, SPY_LOSES_DEVICE="1")
    assert run.devices[0]["lanes"] == [0]
    assert "vkQueueSubmit" in run.stderr


@pytest.mark.parametrize("options", ["api=0 chain=none", "api=1 chain=none", "api=3"])
def test_the_layer_and_the_probe_agree_on_the_identity(shell, options):
    (device,) = shell("probe 8", layer=False).devices
    run = shell(f"work {options} open shader=plain pipeline primary bind dispatch end submit")
    assert run.identities == {device["identity"]}


def test_a_driver_that_does_not_load_gives_no_device_and_the_reason(shell):
    manifest = '{"file_format_version": "1.0.0", "ICD": {"library_path": "/gone.so", "api_version": "1.3.0"}}'
    run = shell(
        'echo "$MANIFEST" >icd.json; VK_DRIVER_FILES=$PWD/icd.json probe 8', layer=False, MANIFEST=manifest
    )
    assert run.stdout == ""
    assert "/gone.so: cannot open shared object file" in run.stderr


def test_the_probe_brings_a_loader_for_a_base_without_one(shell):
    hide_the_bases = ": >libvulkan.so.1; LD_LIBRARY_PATH=$PWD LD_DEBUG=files probe 8"
    run = shell(hide_the_bases, layer=False)
    assert "calling init: /opt/proofmatrix/wave/loader/libvulkan.so.1" in run.stderr
    assert run.devices[0]["lanes"] == [8]


@pytest.mark.parametrize("arguments", ["", "0", "24", "-8", "8x", "8 8", "32..8", "8..", "4294967296"])
def test_a_wrong_call_gets_the_usage(shell, arguments):
    assert shell(f"probe {arguments}", layer=False, status=2).stderr.startswith("usage: probe SIZE")


@pytest.mark.parametrize("program", ["probe", "list-shaders", "layer/libproofmatrix_wave.so"])
def test_glibc_2_35_is_enough(shell, program):
    headers = shell(f"objdump -p /opt/proofmatrix/wave/{program}").stdout
    assert {name for name in re.findall(r"NEEDED\s+(\S+)", headers) if name.startswith("lib")} == {
        "libc.so.6"
    }
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", headers)) <= 35
