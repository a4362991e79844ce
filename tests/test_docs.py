"""The manual is true as far as a test can tell."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import tomlkit

from orchestrator.cli.arguments import parse_arguments
from orchestrator.matrix import load_matrix
from tests.support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
BESIDE_THE_CODE = [
    REPOSITORY / "CHANGELOG.md",
    REPOSITORY / "CONTRIBUTING.md",
    *sorted(REPOSITORY.glob("orchestrator/**/README.md")),
    *(
        REPOSITORY / folder / "README.md"
        for folder in ("benchmarks", "containers", "examples", "tests/conformance")
    ),
]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
EXAMPLES = {
    f"{page.relative_to(REPOSITORY)}-{number}": text
    for page in PAGES + BESIDE_THE_CODE
    for number, (language, text) in enumerate(FENCED.findall(page.read_text()))
    if language == "toml"
}


def merged(base, changes):
    both = {
        key: merged(base[key], value) for key, value in changes.items() if isinstance(base.get(key), dict)
    }
    return base | changes | both


@pytest.mark.parametrize("text", EXAMPLES.values(), ids=EXAMPLES)
def test_a_toml_example_loads(text, tmp_path):
    example = tomllib.loads(text)
    if "axes" not in example:
        # It shows a change to this project's own matrix.
        text = tomlkit.dumps(merged(tomllib.loads((REPOSITORY / "matrix.toml").read_text()), example))
    assert load_matrix(tmp_path / "matrix.toml", text).cells


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", FENCED.sub("", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES + BESIDE_THE_CODE, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_command_reference_has_every_command_and_flag(capsys):
    def help_of(*command):
        with pytest.raises(SystemExit):
            parse_arguments([*command, "--help"])
        return capsys.readouterr().out

    reference = (REPOSITORY / "docs/commands.md").read_text()
    commands = re.findall(r"(?m)^    (\w+) ", help_of())
    flags = {flag for command in commands for flag in re.findall(r"\[(--[a-z-]+)", help_of(command))}
    assert {"run", "--resume"} <= {*commands, *flags}
    assert [word for word in (*(f"`{c}" for c in commands), *flags) if word not in reference] == []


def test_the_tutorial_does_what_it_says(tier_project):
    text = (REPOSITORY / "docs/tutorial.md").read_text()
    env = tier_project.env | {"PATH": f"{Path(sys.executable).parent}:{tier_project.env['PATH']}"}
    commands = 0
    for block in FENCED.finditer(text):
        if block[1] != "console":
            tier_project.write(re.findall(r"`(.*)`:\n\n$", text[: block.start()])[0], block[2])
            continue
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", block[2]):
            done = subprocess.run(
                command,
                shell=True,
                cwd=tier_project.root,
                env=env,
                capture_output=True,
                text=True,
                check=False,
            )
            commands += 1
            assert done.returncode == bool(re.search("unproven|failed|blocked", shown)), (
                done.stdout + done.stderr
            )
            for line in shown.splitlines():
                assert f"\n{line}" in f"\n{done.stdout}"
    assert commands == text.count("\n$ ")
