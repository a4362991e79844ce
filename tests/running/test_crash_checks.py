"""With `xfail`, a script goes on after a failure and stops after a crash. The real shells are the judges."""

import shutil
import subprocess

import pytest

from orchestrator.runtimes.crash_checks import with_crash_checks

SHELLS = [shell for shell in ("sh", "bash") if shutil.which(shell)]
#: In each of these, `sh -e` would stop where STEP fails.
WATCHED = [
    "STEP\necho after",
    "STEP; echo after",
    "STEP # it's a comment; really\necho after",
    "true &&\n  STEP\necho after",
    "true | \\\n STEP 2>&1 >/dev/null\necho after",
    "for n in 1 2; do STEP; echo $n; done",
    "set -- 1\nfor n do\n STEP\n echo $n\ndone",
    "if false; then :\nelif true\nthen\n STEP\n echo in\nelse :; fi\necho after",
    "case a in\n b|c) echo no;;\n (a)\n STEP\n echo in\n ;;\nesac\necho after",
    "case a in a) STEP;; esac\necho after",
    "f() {\n STEP\n echo in\n}\nf\necho after",
    "g()\n{ STEP; }\ng\necho after",
    "(cd /; STEP; echo in)\necho after",
    "x=$(echo ')'; STEP)\necho after",
    "STEP <<'E' <<-F\nit's; if\nE\n\t\"\n\tF\necho after",
    "cat <<E\n$((1 << 2)); a\nE\nSTEP\necho after",
    'echo "a;\nb $(echo "c;") ${x:-"d;"}" \'e\n\' `echo f;` \\; $# a#b if do\nSTEP\necho $?',
    "sleep 0 &\nwait\nwhile :; do\nSTEP\nbreak; done >/dev/null\necho after",
]
#: In these, the script deals with the status itself.
HANDLED = [
    "STEP || echo handled\necho after",
    "if STEP; then echo yes; else echo no; fi\necho after",
    "while STEP\ndo break; done\n! STEP\necho after",
    "set -e\nSTEP && true\necho after",
]


def run(shell, script, status):
    command = script.replace("STEP", f"sh -c 'exit {status}'")
    return [
        (done.returncode, done.stdout, done.stderr)
        for text in (command, with_crash_checks(command))
        for done in [subprocess.run([shell, "-c", text], capture_output=True, text=True)]
    ]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("script", WATCHED + HANDLED)
def test_an_ordinary_failure_changes_nothing(shell, script):
    plain, checked = run(shell, script, 1)
    assert checked == plain and not plain[2]


@pytest.mark.parametrize("script", WATCHED)
@pytest.mark.parametrize("status", [127, 139])
def test_a_crash_ends_the_script(script, status):
    plain, checked = run("sh", script, status)
    assert (plain[0], checked[0]) == (0, status)


@pytest.mark.parametrize("script", HANDLED[:3])
def test_a_crash_that_the_script_handles_is_left_to_it(script):
    plain, checked = run("sh", script, 139)
    assert checked == plain
