"""What is said of a chip that can run none of the project's kernels."""

from tests.containers.test_kernel_defaults import KERNEL

MAIN = """
void add_avx2(int *, int);
int main(int count) {
  static int p[4096];
  volatile double scalar = count * 0.5;
  if (__builtin_cpu_supports("avx2")) add_avx2(p, 4096);
}
"""
MATRIX = """
axes.tier = ["snb", "hsw"]
[suite.s]
over = "tier"
apt = ["gcc", "libc6-dev"]
build = "cc -O1 -DNAME=add_avx2 -DSHIFT=1 k.c t.c -o t"
run = "./t"
checks = ["bounds"]
"""


def test_its_hint_leads_to_a_green_gate_with_no_note_about_it(docker_project):
    project = docker_project
    project.write("k.c", KERNEL)
    project.write("t.c", MAIN)
    project.matrix(MATRIX)
    project.run(expect=1)
    assert "hint: run `proofmatrix learn`" in project.verdict("s-snb")[1]
    project.call("learn", "s", expect=0)
    (note,) = [line for line in project.call("gate", expect=0).splitlines() if "not checked: bounds" in line]
    assert ("s(hsw)" in note, "s(snb)" in note) == (True, False)
