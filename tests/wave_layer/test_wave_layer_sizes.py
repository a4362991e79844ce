"""What the layer asks of a device with a choice of sizes. The spy below it claims 16 to 64."""

import pytest

ONCE = "primary bind dispatch end submit"

#: A second copy of the driver gives a second device.
TWO_DEVICES = """
cp -r /opt/proofmatrix/vulkan twin
sed -i "s|/opt/proofmatrix/vulkan|$PWD/twin|" twin/icd.json
export VK_DRIVER_FILES="$VK_DRIVER_FILES:$PWD/twin/icd.json"
"""


def test_the_size_is_reported_as_default_least_and_greatest(shell):
    assert shell("work describe", wave=32, spy=True).said("sizes") == ["32 32, 32-32 32-32"]


@pytest.mark.parametrize("wave", [128, 24, "", "32x"])
def test_a_size_that_the_device_lacks_changes_nothing(shell, wave):
    run = shell(f"work describe open shader=subgroup varying=1 pipeline {ONCE}", wave=wave, spy=True)
    assert run.said("sizes") == ["8 8, 16-64 16-64"]
    assert run.said("control") == ["structures=1 enabled=0 extensions=0"]
    assert run.said("required") == ["varying"]
    assert list(run.counts) == [0]


def test_a_range_is_reported_with_its_greatest_size_as_the_default(shell):
    run = shell(
        f"work describe open shader=plain pipeline {ONCE} size=16 pipeline {ONCE}", wave="16..32", spy=True
    )
    assert run.said("sizes") == ["32 32, 16-32 16-32"]
    assert run.said("required") == ["32", "16"]
    assert list(run.counts) == [32, 16]


def test_only_a_pipeline_that_allows_any_size_takes_the_size_of_a_repeat(shell):
    steps = "describe open shader=entries entry=voting pipeline varying=1 pipeline varying=0 size=32 pipeline"
    run = shell(f"work {steps}", wave="16..32", spy=True, PROOFMATRIX_WAVE_FREE=16)
    assert run.said("sizes") == ["32 32, 16-32 16-32"]
    assert run.said("required") == ["32", "16", "32"]
    assert [(tally.size, tally.is_free) for tally in run.tallies] == [(32, False), (16, True)]


def test_a_required_size_that_the_device_lacks_is_noted_and_counts_at_no_size(shell):
    run = shell(f"work describe open shader=subgroup pipeline {ONCE} size=32 pipeline {ONCE}", wave=32)
    assert run.said("sizes") == ["8 8, 8-8 8-8"]
    assert [(tally.size, tally.unsupported_size, tally.dispatches) for tally in run.tallies] == [
        (8, 0, 1),
        (0, 32, 1),
    ]


@pytest.mark.parametrize("options", ["", "chain=none", "chain=off", "api=1 chain=none", "api=0 chain=none"])
def test_size_control_is_enabled_once(shell, options):
    run = shell(f"work {options} open shader=plain pipeline {ONCE}", wave=32, spy=True)
    assert run.said("control") == ["structures=1 enabled=1 extensions=1"]
    assert run.said("required") == ["32"]
    assert list(run.counts) == [32]


def test_a_chain_that_cannot_be_copied_leaves_the_size_unknown(shell):
    run = shell(f"work chain=unknown open shader=plain pipeline {ONCE}", wave=32, spy=True)
    assert run.said("control") == ["structures=1 enabled=0 extensions=0"]
    assert run.said("required") == [""]
    assert list(run.counts) == [0]


@pytest.mark.parametrize(
    ("options", "required", "size"),
    [
        ("", "32", 32),
        ("varying=1", "32", 32),
        ("size=64", "64", 64),
        ("size=128", "128", 0),
        ("full=1 x=96", "32", 32),
        ("full=1 x=48 y=2", "", 0),
        ("x=48", "32", 32),
        ("x=64 y=4", "32", 32),
        ("x=64 y=5 varying=1", "varying", 0),
    ],
)
def test_the_size_is_required_where_vulkan_allows_and_none_is_asked(shell, options, required, size):
    steps = f"pipeline {ONCE} inline {ONCE} object {ONCE}"
    run = shell(f"work open shader=subgroup {options} {steps}", wave=32, spy=True)
    assert run.said("required") == [required] * 3
    assert run.counts == {size: (3, 3, 0, 3)}


@pytest.mark.parametrize(
    ("shader", "required"),
    [
        ("by_id x=256", "32"),
        ("by_id x=257", ""),
        ("entries entry=voting", "32"),
        ("entries", ""),
        ("matrix x=64", "32"),
        ("matrix x=16", ""),
    ],
)
def test_each_way_of_giving_the_workgroup_is_read(shell, shader, required):
    assert shell(f"work open shader={shader} pipeline", wave=32, spy=True).said("required") == [required]


def test_the_named_device_alone_is_listed(shell):
    first, second = shell(TWO_DEVICES + "probe 4", layer=False, spy=True).devices
    assert second["name"] == 'second?"odd"?'
    script = TWO_DEVICES + f"work describe; work open shader=plain pipeline {ONCE}"
    for device in (first, second):
        run = shell(script, spy=True, PROOFMATRIX_WAVE_DEVICE=device["identity"])
        assert run.said("listed") == ["1 devices, 1 groups"]
        assert run.identities == {device["identity"]}
    assert shell(script, spy=True, PROOFMATRIX_WAVE_DEVICE="absent").said("listed") == ["2 devices, 2 groups"]
