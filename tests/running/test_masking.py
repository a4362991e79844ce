"""Secrets are masked before they are quoted or cut, and in the texts of our files but not in their counts."""

import base64
import json
import os
import signal
import uuid
from pathlib import Path

import pytest

from orchestrator.axes.tier.emulators.masking import masked_line
from orchestrator.results import details
from orchestrator.runtimes.masked_files import folder_for_output
from orchestrator.runtimes.secrets import Secrets
from orchestrator.support.masking import masked
from orchestrator.units import Coverage, Unit
from tests.running.test_secrets import holders
from tests.support import wait_for

PROXY = "http://alice:s3cr%40t-word@proxy.invalid:3128"


def test_our_files_keep_their_counts_and_names(tmp_path):
    secrets = Secrets({"ITERATIONS": "100000", "PROFILE": "release"})
    unit = Unit(file="release/t", name="add_release", counts={"AVX2": 100000}, command="release/t 100000")
    site = "site\t0\t100000\tVPADDD\tAVX2\t100000\t0\t-1\n"
    with folder_for_output(tmp_path, secrets, "owner", masked_line) as folder:
        assert masked("a release") == "a ***"
        kept = details.keep(Coverage(noun="kernel", values=("hsw",), units=(unit,)), folder / "evidence")
        (folder / "evidence/code.tsv").write_text(f"process\t0\tt\t100000\n{site}")
        (folder / "evidence/mix.txt").write_text("# t 100000\nVPADDD   100000\n")
        (folder / "evidence/tallies").write_text('{"dispatches":100000,"test":"n=100000"}\nt 100000\n')
    assert masked("a release") == "a release"
    (stored,) = details.load(kept, tmp_path).units
    assert (stored.file, stored.name, stored.counts) == (unit.file, unit.name, unit.counts)
    assert stored.command == "***/t ***"
    assert (tmp_path / "evidence/code.tsv").read_text() == f"process\t0\tt\t***\n{site}"
    assert (tmp_path / "evidence/mix.txt").read_text() == "# t ***\nVPADDD   100000\n"
    assert (tmp_path / "evidence/tallies").read_text() == '{"dispatches":100000,"test":"n=***"}\nt ***\n'


def test_a_shells_trace_does_not_show_a_value_with_an_apostrophe(host_project):
    host_project.write("t.sh", 'set -x; true "--password=$PASSWORD"')
    host_project.matrix("[suite.s]\npass_env = 'PASSWORD'\nrun = 'bash t.sh'")
    host_project.run(env={"PASSWORD": "corr3ct'horse-battery"})
    assert "--password=***" in host_project.log("s")
    assert not holders(host_project.results, "horse")


@pytest.mark.parametrize(
    ("url", "shown", "expected"),
    [
        (PROXY, PROXY, "http://***@proxy.invalid:3128"),
        (PROXY, "wrong password s3cr@t-word for alice", "wrong password *** for alice"),
        (PROXY, f"Basic {base64.b64encode(b'alice:s3cr@t-word').decode()}", "Basic ***"),
        ("alice:pw@proxy.invalid", "alice:pw@proxy.invalid pwd", "***@proxy.invalid pwd"),
        ("http://t0ken/#x@proxy.invalid", "t0ken/#x", "***"),
        ("http://proxy.invalid:3128", "http://proxy.invalid:3128", "http://proxy.invalid:3128"),
    ],
)
@pytest.mark.parametrize("is_in_shell", [True, False])
def test_the_login_of_a_proxy_is_masked(monkeypatch, tmp_path, is_in_shell, url, shown, expected):
    if is_in_shell:
        monkeypatch.setenv("FTP_PROXY", url)
    else:
        monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
        (tmp_path / "config.json").write_text(json.dumps({"proxies": {"default": {"ftpProxy": url}}}))
    assert Secrets({}).masked_text(shown) == expected


def fail_showing_the_proxy(project, key):
    project.matrix(f"[suite.s]\nrun = 'true'\n{key} = 'echo $ftp_proxy; false'")
    process = project.start("run", "-v", env={"ftp_proxy": PROXY})
    assert "s3cr" not in process.communicate()[0]
    assert "http://***@proxy.invalid" in project.log("s")
    assert not holders(project.results, "s3cr")


def test_a_build_does_not_publish_the_proxys_login(host_project):
    fail_showing_the_proxy(host_project, "build")


def test_the_folder_of_a_build_on_the_host_does_not_keep_the_proxys_login(host_project):
    host_project.matrix("[suite.s]\nbuild = 'dirname \"$PWD\" > built'\nrun = 'cat built'")
    host_project.run(env={"ftp_proxy": PROXY})
    folder = Path(host_project.log("s").strip())
    assert folder.is_dir() and not holders(folder, "s3cr")


def test_setup_does_not_publish_the_proxys_login(docker_project):
    fail_showing_the_proxy(docker_project, "setup")


def test_a_run_that_is_killed_while_it_judges_leaves_no_secret(host_project, tmp_path):
    # This hook holds the run at the moment at which the cell's files have been fetched.
    hook = """
        import pathlib, time
        from orchestrator.running import repeats
        from orchestrator.cli import main

        def judge(cell, plan, outcome, evidence):
            pathlib.Path("../judging").write_text(str(outcome.files))
            time.sleep(120)

        repeats.judge = judge
        main()
    """
    host_project.write("held.py", hook)
    host_project.matrix("[suite.s]\npass_env = 'TOKEN'\nrun = 'echo $TOKEN > a'\nartifacts = 'a'")
    secret, cache = uuid.uuid4().hex, tmp_path / "cache"
    (tmp_path / "tmp").mkdir()
    env = {"TOKEN": secret, "PROOFMATRIX_CACHE": str(cache), "TMPDIR": str(tmp_path / "tmp")}
    with host_project.start("run", module="held", env=env, start_new_session=True) as process:
        try:
            wait_for((host_project.root.parent / "judging").exists)
            assert holders(tmp_path / "tmp", secret) and not holders(cache, secret)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    wait_for(lambda: not any((tmp_path / "tmp").iterdir()), seconds=30)
    assert not holders(tmp_path, secret)
