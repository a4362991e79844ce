"""A damaged /tmp/perf-PID.map costs generated code its names, and nothing else."""

import pytest
from lxml import etree

PROGRAM = r"""
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv) {
  void (*code)(void) = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, "\xc5\xfd\xfe\xc0\xc3", 5);  // vpaddd %ymm0, %ymm0, %ymm0; ret
  char path[64];
  sprintf(path, "/tmp/perf-%d.map", getpid());
  FILE *map = fopen(path, "w");
  for (int byte = 0; byte < 9999; byte++) fputc(byte * 7, map);
  fputs("\n-1 ffffffffffffffffffff huge\nzz 5 kernel\n\n", map);
  if (!strcmp(argv[1], "whole")) fprintf(map, "%lx 5 kernel\n", (long)code);
  if (!strcmp(argv[1], "cut")) fprintf(map, "%lx 5", (long)code);
  if (!strcmp(argv[1], "garbled")) fprintf(map, "%lx 5 _ZN9\1\t\\\xff<&\n", (long)code);
  fclose(map);
  code();
}
"""
MATRIX = """
axes.tier = ["hsw"]
[defaults]
over = "tier"
apt = ["gcc", "libc6-dev"]
build = "gcc -O1 t.c -o t"
witness = ["AVX2", "AVX2 in kernel"]
[suite]
whole.run = "./t whole"
cut.run = "./t cut"
garbled.run = "./t garbled"
"""


@pytest.fixture(scope="module")
def ran(shared_docker_project):
    shared_docker_project.write("t.c", PROGRAM)
    shared_docker_project.matrix(MATRIX)
    shared_docker_project.run(expect=1)
    return shared_docker_project


@pytest.mark.parametrize(
    ("suite", "verdict", "named"),
    [("whole", "passed", 1), ("cut", "unproven", 0), ("garbled", "unproven", 0)],
)
def test_the_code_is_counted_and_only_a_sound_line_names_it(ran, suite, verdict, named):
    record = ran.record(f"{suite}-hsw")
    (evidence,) = record["evidence"]
    assert (record["verdict"], evidence["witnesses"]) == (verdict, {"AVX2": 1, "AVX2 in kernel": named})


def test_a_garbled_name_stays_text_in_the_report(ran):
    report = etree.parse(ran.root / "matrix-results" / "junit.xml")
    assert any("_ZN9" in text for text in report.xpath("//@message"))
