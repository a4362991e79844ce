"""The project's own cells for other architectures than x86, on Debian's OpenBLAS and onnxruntime."""

import json
import shutil

import pytest

from tests.support import REPOSITORY


@pytest.fixture
def examples(docker_project):
    shutil.copytree(REPOSITORY / "examples", docker_project.root / "examples")
    shutil.copy(REPOSITORY / "matrix.toml", docker_project.root)
    return docker_project


def test_openblas_passes_with_its_sve_and_rvv_kernels_named(examples):
    examples.nox("-s", "tier(neoverse-v2)", "tier(rva23+vlen256)")
    assert [cell["verdict"] for cell in examples.junit().values()] == ["passed"] * 2
    report = (examples.results / "summary.md").read_text().replace("\\", "")
    assert "SVE in sgemm_kernel_NEOVERSEV1" in report
    assert "RVV in sgemm_kernel_RISCV64_ZVL256B" in report
    listed = json.loads(examples.call("coverage", "--json", "tier=rva23+vlen256", expect=0))
    kernels = {kernel["function"]: kernel for kernel in listed}
    assert kernels["sgemm_kernel_RISCV64_ZVL256B"]["ran_in"] == ["openblas(rva23+vlen256)"]


def test_openblas_proves_mma_and_our_own_example_lasx(examples):
    examples.nox("-s", "tier(power10)", "tier(la464)")
    assert [cell["verdict"] for cell in examples.junit().values()] == ["passed"] * 2
    report = (examples.results / "summary.md").read_text().replace("\\", "")
    assert "MMA in sgemm_small_kernel_" in report
    assert "LASX in dot_lasx" in report


def test_onnxruntime_runs_from_a_sysroot_and_reaches_its_i8mm_kernel(examples):
    examples.nox("-s", "onnxruntime(neoverse-v1)", "--", "-k", "u8u8-full-tiles")
    record = json.loads(next((examples.results / "partial").rglob("result.json")).read_text())
    assert (record["verdict"], len(record["cases"])) == ("passed", 1)
    assert record["evidence"][0]["witnesses"]["UMMLA"] >= 1000
