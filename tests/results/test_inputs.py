import os
import shutil
import subprocess

import pytest

from orchestrator.errors import UsageError
from orchestrator.inputs.project import Project, fingerprint
from orchestrator.model import Cell, Settings
from orchestrator.results.store import Store


def git(folder, *arguments):
    settings = [
        "user.name=t",
        "user.email=t@example.org",
        "protocol.file.allow=always",
        "commit.gpgsign=false",
    ]
    options = [word for setting in settings for word in ("-c", setting)]
    subprocess.run(["git", "-C", folder, *options, *arguments], check=True, capture_output=True)


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def commit(root):
    git(root, "add", "-A")
    git(root, "commit", "-m", "files")


def repository(root, files, *options):
    write(root, files)
    git(root, "init", *options)
    commit(root)
    return root


def inputs(root, *globs):
    return Project(root, root / "matrix.toml", root / "matrix-results").inputs(globs or None)


@pytest.fixture
def root(tmp_path):
    files = {"matrix.toml": "", ".gitignore": "*.o\n__pycache__\n", "src/a.c": "a", "src/b.c": "b"}
    return repository(tmp_path / "the project", files)


@pytest.fixture
def with_submodule(root, tmp_path):
    inner = repository(tmp_path / "inner", {"i.c": "i"})
    library = repository(tmp_path / "library", {"l.c": "l", "notes.md": "n"})
    git(library, "submodule", "add", inner, "inner")
    commit(library)
    git(root, "submodule", "add", library, "third/lib")
    git(root, "submodule", "update", "--init", "--recursive")
    commit(root)
    return root


def test_default_is_what_git_tracks_or_does_not_ignore(root):
    write(root, {"new.c": "", "src/a.o": ""})
    (root / "src/b.c").unlink()
    found = inputs(root)
    assert found.files == (".gitignore", "new.c", "src/a.c")
    assert found.ignored_digest is None
    assert inputs(root, "!new.c").files == (".gitignore", "src/a.c")


@pytest.mark.parametrize("globs", [(), ("**",), ("*",)])
@pytest.mark.parametrize("in_git", [True, False])
def test_our_own_files_and_caches_are_never_swept_in(root, globs, in_git):
    if not in_git:
        shutil.rmtree(root / ".git")
    before = inputs(root, *globs)
    Store(root / "ci/other name").reset("cell")
    (root / "ci/other name/.gitignore").unlink()  # as in a downloaded artifact
    reserved = ["matrix.toml", "matrix-durations.json", ".github/w.yml", ".nox/x", "src/__pycache__/a.pyc"]
    write(root, dict.fromkeys([*reserved, "matrix-results/x", "ci/other name/junit.xml"], "changed"))
    after = inputs(root, *globs)
    assert after.files == (".gitignore", "src/a.c", "src/b.c")
    assert (after.digest, after.ignored_digest) == (before.digest, None)


def test_a_glob_that_names_a_reserved_file_takes_it_but_never_dot_git(root):
    write(root, {".github/run.sh": "", "src/__pycache__/a.pyc": ""})
    found = inputs(root, "matrix.toml", ".github/*.sh", "src", ".git", ".git/HEAD")
    assert found.files == (".github/run.sh", "matrix.toml", "src/a.c", "src/b.c")
    assert found.unmatched == (".git", ".git/HEAD")


def test_ignored_files_have_a_digest_of_their_own(root):
    fresh_clone = inputs(root, "src", "bin/*.o")
    assert (fresh_clone.unmatched, fresh_clone.ignored_digest) == (("bin/*.o",), None)
    write(root, {"bin/x.o": "1"})
    first = inputs(root, "src", "bin/*.o")
    write(root, {"bin/x.o": "2"})
    second = inputs(root, "src", "bin/*.o")
    assert first.files == ("bin/x.o", "src/a.c", "src/b.c")
    assert fresh_clone.digest == first.digest == second.digest
    assert len({None, first.ignored_digest, second.ignored_digest}) == 3


def test_an_exclusion_is_unmatched_only_where_nothing_is_there(root):
    write(root, {"out/x.o": ""})
    assert inputs(root, "!out", "!**/*.o", "!src/a.c", "!scr", "!*.zip").unmatched == ("!scr", "!*.zip")


CHANGES = {
    "edit": lambda root: write(root, {"src/a.c": "z"}),
    "add": lambda root: write(root, {"src/c.c": ""}),
    "delete": lambda root: (root / "src/a.c").unlink(),
    "rename": lambda root: (root / "src/a.c").rename(root / "src/z.c"),
    "run bit": lambda root: (root / "src/a.c").chmod(0o755),
    "link": lambda root: (root / "link").symlink_to("./nowhere/"),
    "odd names": lambda root: write(
        root, dict.fromkeys(['"q\\', "a\nb", "-t\tx ", "é", "\udcff", "r\r"], "x")
    ),
    "file to folder": lambda root: ((root / "src/a.c").unlink(), write(root, {"src/a.c/x": ""})),
    "folder to link": lambda root: ((root / "src").rename(root / "lib"), (root / "src").symlink_to("lib")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_counts_the_same_unstaged_committed_cloned_and_outside_git(root, tmp_path, change):
    before = inputs(root)
    CHANGES[change](root)
    changed = inputs(root)
    expected = (changed.digest, dict(changed.digests))
    assert changed.digest != before.digest
    commit(root)
    git(root, "clone", ".", tmp_path / "clone")
    git(root, "worktree", "add", tmp_path / "worktree")
    shutil.copytree(root, tmp_path / "plain", symlinks=True, ignore=shutil.ignore_patterns(".git"))
    for folder in (root, tmp_path / "clone", tmp_path / "worktree", tmp_path / "plain"):
        found = inputs(folder)
        assert (found.digest, found.digests) == expected


@pytest.mark.parametrize(
    ("hiding", "change"),
    [
        (("update-index", "--assume-unchanged", "src/a.c"), "edit"),
        (("update-index", "--skip-worktree", "src/a.c"), "edit"),
        (("update-index", "--skip-worktree", "src/a.c"), "delete"),
        (("config", "core.fileMode", "false"), "run bit"),
    ],
)
def test_changes_hidden_from_git_status_still_count(root, hiding, change):
    before = inputs(root).digest
    git(root, *hiding)
    assert inputs(root).digest == before
    CHANGES[change](root)
    assert inputs(root).digest != before


def test_a_file_that_is_only_meant_to_be_added_counts_by_its_content(root):
    write(root, {"new.c": "text"})
    before = inputs(root).digest
    git(root, "add", "--intent-to-add", "new.c")
    assert inputs(root).digest == before


def test_line_endings_that_git_converts_keep_the_digest_and_change_the_sync(root):
    write(root, {".gitattributes": "/src/*.sh text\n", "src/run.sh": "a\r\n"})
    folder = root / "src"
    unstaged = inputs(folder)
    with_crlf = unstaged.digests["run.sh"]
    commit(root)
    assert inputs(folder).digest == unstaged.digest
    write(root, {"src/run.sh": "a\n"})
    assert inputs(folder).digests["run.sh"] != with_crlf


def test_a_sha256_repository(tmp_path):
    root = repository(tmp_path, {"a": "a"}, "--object-format=sha256")
    CHANGES["link"](root)
    CHANGES["add"](root)
    before = inputs(root).digest
    commit(root)
    assert inputs(root).digest == before


def test_a_subfolder_sees_only_itself(root):
    before = inputs(root / "src")
    write(root, {"elsewhere": "", "src/x.o": ""})
    assert before.files == ("a.c", "b.c")
    assert inputs(root / "src").digest == before.digest


def test_a_project_in_an_ignored_folder_is_outside_git(root):
    write(root, {"scratch.o/a.c": ""})
    assert inputs(root / "scratch.o").files == ("a.c",)


def test_without_git_installed(root, monkeypatch):
    before = inputs(root).digest
    os.mkfifo(root / "pipe")
    monkeypatch.setenv("PATH", "/nonexistent")
    assert inputs(root).digest == before


def test_a_broken_repository_is_an_error_not_another_set_of_files(root):
    (root / ".git/index").write_text("junk")
    with pytest.raises(UsageError, match="git cannot list the inputs"):
        inputs(root)


def test_git_is_asked_once(root, monkeypatch):
    project = Project(root, root / "matrix.toml", root / "matrix-results")
    assert project.inputs(None) is project.inputs(None)
    monkeypatch.setattr(subprocess, "run", None)
    assert project.inputs(("src/a.c",)).files == ("src/a.c",)


@pytest.mark.parametrize("globs", [(), ("third",), ("**/*.c",), ("third/lib/l.c",)])
def test_a_clone_without_its_submodules_has_the_same_digest(with_submodule, tmp_path, globs):
    git(with_submodule, "clone", ".", tmp_path / "clone")
    here, there = inputs(with_submodule, *globs), inputs(tmp_path / "clone", *globs)
    assert "third/lib/l.c" in here.files
    assert "third/lib/l.c" not in there.files
    assert (here.digest, here.ignored_digest) == (there.digest, None)


def test_a_submodule_counts_by_its_commit_and_local_changes(with_submodule, monkeypatch):
    root, library = with_submodule, with_submodule / "third/lib"
    assert "third/lib/inner/i.c" in inputs(root).files
    unrelated = inputs(root, "src").digest
    seen = [inputs(root).digest]
    for step in (
        lambda: write(library, {"l.c": "edited"}),
        lambda: commit(library),
        lambda: (library / "notes.md").unlink(),
        lambda: write(library, {"inner/new.c": ""}),
        lambda: commit(library / "inner"),
    ):
        step()
        seen.append(inputs(root).digest)
    assert len(set(seen)) == 6
    git(library, "add", "-A")
    commit(root)
    monkeypatch.setenv("GIT_DIR", str(root / ".git"))  # as in a hook
    assert inputs(root).digest == seen[-1]
    assert inputs(root, "src").digest == unrelated


def test_a_change_in_a_submodule_counts_only_where_it_is_taken(with_submodule):
    before = inputs(with_submodule, "**/*.c").digest
    write(with_submodule, {"third/lib/notes.md": "edited"})
    assert inputs(with_submodule, "**/*.c").digest == before


def test_a_nested_repository_counts_the_same_once_added(root):
    repository(root / "vendor", {"v.c": ""})
    before = inputs(root)
    git(root, "add", "vendor")
    assert "vendor/v.c" in before.files
    assert inputs(root).digest == before.digest


def test_a_fingerprint_covers_the_suite_the_axes_and_the_stated_keys(root):
    found = inputs(root)

    def of(suite="s", tier="spr", **stated):
        cell = Cell(id="", slug="", suite=suite, axes={"tier": tier}, settings=Settings(stated=stated))
        return fingerprint(cell, found)

    assert of(run="a", env={"A": "1", "B": "2"}) == of(env={"B": "2", "A": "1"}, run="a")
    assert len({of(), of(suite="t"), of(tier="hsw"), of(run="a"), of(build="a")}) == 5
    assert of().inputs == found.digest
