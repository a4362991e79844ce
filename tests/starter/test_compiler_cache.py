"""The compiler cache that `init` sets up is used, and hides no edit."""

import re

import pytest

MAKEFILE = "check: t\n\t./t\nt: a.o b.o\n\t$(CC) $^ -o $@\nCFLAGS = -Ifirst -Isecond\n"
SOURCES = {"a.c": "int b(void);\nint main(void) { return b(); }\n", "b.c": "int b(void) { return 0; }\n"}
CMAKE = """\
cmake_minimum_required(VERSION 3.20)
project(demo C)
enable_testing()
add_executable(t a.c b.c)
add_test(NAME t COMMAND t)
"""
MESON = "project('demo', 'c')\ntest('t', executable('t', 'a.c', 'b.c'))"


def start(project, files, chip="hsw"):
    """Run what init writes on one chip. Each build ends by printing its hits, and no witness is needed."""
    for name, text in files.items():
        project.write(name, text)
    project.call("init", expect=0)
    matrix = project.root / "matrix.toml"
    text = re.sub(r"(?m)^tier = .*", f'tier = ["{chip}"]', matrix.read_text())
    matrix.write_text(text.replace("\n'''\n", "\nccache --print-stats; ccache --zero-stats\n'''\n", 1))
    assert outcome(project)[0] == "unproven"


def outcome(project):
    """Return the verdict, which is unproven if the tests pass, and the number of objects from the cache."""
    project.run(expect=1)
    (folder,) = (project.results / "cells").iterdir()
    hits = re.search(r"^preprocessed_cache_hit\t(\d+)", (folder / "build.txt").read_text(), re.MULTILINE)
    assert project.record(folder.name)["facts"]["build"] == "clean"
    return project.verdict(folder.name)[0], int(hits[1])


@pytest.mark.parametrize(
    ("name", "text", "chip"),
    [
        pytest.param("Makefile", MAKEFILE, "hsw", id="make"),
        pytest.param("CMakeLists.txt", CMAKE, "hsw", id="cmake"),
        pytest.param("meson.build", MESON, "hsw", id="meson"),
        pytest.param("Makefile", MAKEFILE, "cortex-a53", id="make-arm"),
        pytest.param("CMakeLists.txt", CMAKE, "cortex-a53", id="cmake-arm"),
        pytest.param("meson.build", MESON, "cortex-a53", id="meson-arm"),
    ],
)
def test_only_the_edited_file_is_compiled_again(docker_project, name, text, chip):
    start(docker_project, {name: text, **SOURCES}, chip)
    docker_project.write("b.c", "int b(void) { return 1; }\n")
    verdict, hits = outcome(docker_project)
    assert verdict == "failed" and hits >= 1


def test_a_new_header_that_hides_another_is_seen(docker_project):
    source = "#include <status.h>\nint b(void) { return STATUS; }\n"
    files = {"first/other.h": "", "second/status.h": "#define STATUS 0\n", "b.c": source}
    start(docker_project, {"Makefile": MAKEFILE, **SOURCES, **files})
    docker_project.write("first/status.h", "#define STATUS 1\n")
    assert outcome(docker_project) == ("failed", 1)


def test_an_edit_to_what_the_assembler_includes_is_seen(docker_project):
    source = 'asm(".include \\"status.inc\\"");\nextern int status;\nint b(void) { return status; }\n'
    included = ".pushsection .data\nstatus: .long {}\n.popsection\n"
    start(docker_project, {"Makefile": MAKEFILE, **SOURCES, "b.c": source, "status.inc": included.format(0)})
    docker_project.write("status.inc", included.format(1))
    assert outcome(docker_project)[0] == "failed"


def test_that_is_also_seen_in_a_source_that_the_build_generates(docker_project):
    generating = "b.S:\n\tprintf '.%s \"status.inc\"\\n' include >$@\n"
    included = ".globl b\nb: mov ${}, %eax\nret\n"
    files = {"Makefile": f"{MAKEFILE}b.o: b.S\n{generating}", "a.c": SOURCES["a.c"]}
    start(docker_project, {**files, "status.inc": included.format(0)})
    docker_project.write("status.inc", included.format(1))
    assert outcome(docker_project)[0] == "failed"
