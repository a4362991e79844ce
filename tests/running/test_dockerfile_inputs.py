"""A Dockerfile and what it copies are inputs of the cell, and nothing else is part of the base."""

import pytest

from orchestrator.errors import UsageError
from orchestrator.inputs.project import Project, fingerprint
from orchestrator.matrix import load_matrix
from tests.remote.actions_runner import commit_all, git

SUITE = '[suite.s]\ndockerfile = "ci/Dockerfile"\ninputs = "src"\nrun = "true"\n'
FILES = ("ci/a.txt", "ci/b c.txt", "ci/sub/d.sh", "src/main.c")


@pytest.fixture
def project(host_project):
    for name in FILES:
        host_project.write(name, name)
    host_project.matrix(SUITE)
    return host_project


def read(root):
    """Return the base and the fingerprint of the only cell."""
    (cell,) = load_matrix(root / "matrix.toml").cells
    now = Project(root, root / "matrix.toml", root / "matrix-results")
    return now.dockerfile(cell.settings.dockerfile), fingerprint(cell, now.inputs_of(cell))


@pytest.mark.parametrize(
    ("lines", "copied"),
    [
        ("RUN echo COPY src /\n# COPY src /", []),
        ("copy --chown=1:1 ci/a.txt \\\n# why\n  /ci/sub/ /to/", ["ci/a.txt", "ci/sub/d.sh"]),
        ('ADD ["ci/b c.txt", "/to"]', ["ci/b c.txt"]),
        ("COPY [c]i/*.txt /to/", ["ci/a.txt", "ci/b c.txt"]),
        ("ARG D=ci\nENV F=${D}/a.txt\nCOPY $F ${UNSET:-src} /to/", ["ci/a.txt", "src/main.c"]),
        ("COPY --from=0 src /to\nADD https://example.org/src /to\nCOPY 'src\nENV a=b c", []),
    ],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_the_base_has_just_the_files_that_its_lines_name(project, lines, copied, saved):
    project.write("ci/Dockerfile", saved(f"FROM debian\n{lines}\n"))
    base, _ = read(project.root)
    assert (base.parents, set(base.files)) == (("debian",), {"ci/Dockerfile", *copied})


def test_the_parents_are_the_images_and_not_the_stages(project):
    lines = "ARG V=13\nFROM debian:$V AS One\nARG V=0\nFROM one\nFROM scratch\nCOPY --from=busybox:1 /a /b\n"
    project.write("ci/Dockerfile", lines + "FROM --platform=linux/amd64 debian:${V}\nCOPY --from=one /a /b")
    assert read(project.root)[0].parents == ("debian:13", "busybox:1")


def test_dockerignore_and_links_are_followed(project):
    (project.root / "link").symlink_to("src/main.c")
    project.write("ci/Dockerfile", "FROM debian\nCOPY ci link /to/")
    project.write(".dockerignore", "# all but one\n/ci\n!ci/sub/*.sh\n")
    assert set(read(project.root)[0].files) == {"ci/Dockerfile", "ci/sub/d.sh", "link", "src/main.c"}


@pytest.mark.parametrize(
    ("edited", "rebuilds", "outdates"),
    [
        ("ci/Dockerfile", True, True),
        ("ci/sub/d.sh", True, True),
        ("ci/sub/new", True, True),
        ("ci/sub/git-ignores-it", True, True),
        ("src/main.c", False, True),
        ("ci/a.txt", False, False),
    ],
)
def test_what_an_edit_rebuilds_and_outdates(project, tmp_path, edited, rebuilds, outdates):
    project.write("ci/Dockerfile", "FROM debian\nCOPY ci/sub /to\n")
    project.write(".gitignore", "git-ignores-it")
    commit_all(project.root)
    base, recorded = read(project.root)
    git(tmp_path, "clone", project.root, "clone")
    assert read(tmp_path / "clone")[1] == recorded
    with (project.root / edited).open("a") as file:
        file.write("# more\n")
    base_now, now = read(project.root)
    assert (base_now.digest != base.digest, not recorded.still_holds(now)) == (rebuilds, outdates)


def test_either_key_replaces_the_other_and_both_in_one_table_are_refused(project):
    text = '[axes]\nv = ["a", "b"]\n[defaults]\nimage = "alpine"\n' + SUITE + 'over = "v"\n'
    cells = load_matrix(project.matrix(text + 'when."v=b".image = "busybox"')).cells
    assert [{"image", "dockerfile"} & cell.settings.stated.keys() for cell in cells] == [
        {"dockerfile"},
        {"image"},
    ]
    assert cells[1].settings.dockerfile is None
    with pytest.raises(UsageError, match=r"matrix.toml:2: suite.s.dockerfile: .*both"):
        load_matrix(project.matrix(SUITE + 'image = "alpine"'))


def test_the_host_runtime_says_that_it_builds_nothing_and_a_missing_file_is_refused(project):
    assert "matrix.toml:2: suite.s.dockerfile: ci/Dockerfile does not exist" in project.run(expect=2)
    project.write("ci/Dockerfile", "FROM debian\n")
    assert "the host runtime does not build ci/Dockerfile" in project.run()
