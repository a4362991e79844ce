"""Dispatchers that are wrong only on AMD, or only where the operating system has turned registers off."""

import pytest

PROGRAM = """
    #include <cpuid.h>
    #include <string.h>

    static int add_avx2(void) { __asm__ volatile("vpaddd %ymm0, %ymm0, %ymm0; vzeroupper"); return 0; }
    static int add_avx512(void) { __asm__ volatile("vpaddd %zmm0, %zmm0, %zmm0; vzeroupper"); return 0; }
    static int add_wrongly(void) { return add_avx2() + 1; }

    static int cpuid_has_avx512(void) {
        unsigned a, b, c, d;
        return __get_cpuid_count(7, 0, &a, &b, &c, &d) && b & bit_AVX512F;
    }

    int main(int count, char **words) {
        if (!strcmp(words[1], "by-vendor")) return __builtin_cpu_is("amd") ? add_wrongly() : add_avx2();
        if (!strcmp(words[1], "trusting")) return cpuid_has_avx512() ? add_avx512() : add_avx2();
        return __builtin_cpu_supports("avx512f") ? add_avx512() : add_avx2();
    }
"""
MATRIX = """
    axes.tier = ["skx", "skx+os-no-avx512", "skx+no-avx512f", "zen3"]

    [defaults]
    apt = ["gcc", "libc6-dev"]
    build = "gcc -O1 -o add add.c"
    run = './add "$MATRIX_SUITE"'
    witness = ["VPADDD"]

    [suite]
    by-vendor = { over = "tier", only = ["tier=skx", "tier=zen3"] }
    trusting = { over = "tier", only = "tier=skx*" }
    careful = { over = "tier", only = "tier=skx+os*" }
"""


@pytest.fixture(scope="module")
def project(shared_docker_project):
    shared_docker_project.write("add.c", PROGRAM)
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.run(expect=1)
    return shared_docker_project


def test_only_the_chips_that_expose_a_dispatcher_fail(project):
    verdicts = {cell: found["verdict"] for cell, found in project.junit().items() if cell != "gate"}
    assert verdicts == {
        "by-vendor(skx)": "passed",
        "by-vendor(zen3)": "failed",
        "trusting(skx)": "passed",
        "trusting(skx+no-avx512f)": "passed",
        "trusting(skx+os-no-avx512)": "failed",
        "careful(skx+os-no-avx512)": "passed",
    }


def test_the_reason_names_the_instruction_and_the_register_to_read(project):
    _, reason = project.verdict("trusting-skx+os-no-avx512")
    assert "VPADDD" in reason
    assert "XCR0" in reason
