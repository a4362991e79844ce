"""`proofmatrix try` on a program of another architecture."""

import json
import subprocess

PROGRAM = b"""
#include <arm_neon.h>
#include <sys/auxv.h>
int sums[4];
signed char bytes[16];
__attribute__((target("arch=armv8.2-a+dotprod"), noinline)) void sum_dotprod(void) {
  vst1q_s32(sums, vdotq_s32(vld1q_s32(sums), vld1q_s8(bytes), vld1q_s8(bytes)));
}
int main(int argc, char **argv) {
  if (argc > 1 || getauxval(AT_HWCAP) & HWCAP_ASIMDDP) sum_dotprod();
}
"""


def test_a_foreign_program_gets_its_own_architectures_chips(docker_project, machine_of):
    machine = machine_of("arm64")
    build = f'{machine.compiler} -O2 -static "$given/t.c" -o "$made/t"'
    assert not machine.ask(build, {"t.c": PROGRAM}, fetch=docker_project.root)

    def results(*arguments, expect):
        words = ("try", "--json", "--", "./t", *arguments)
        return json.loads(docker_project.call(*words, expect=expect, stderr=subprocess.DEVNULL))["results"]

    oldest, *others = results(expect=0)
    assert not oldest["kernels"]
    assert {each["tier"]: each["kernels"] for each in others}["neoverse-n1"] == ["sum_dotprod"]
    oldest, *others = results("unguarded", expect=1)
    assert "SDOT in sum_dotprod" in oldest["reason"]
    assert {each["verdict"] for each in others} == {"passed"}
