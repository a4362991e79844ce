"""A command on an emulator behaves as it would outside."""

import pytest

SURROUNDINGS = r"""
pwd; id; umask; hostname; ulimit -s
printf '[%s]' "$@" "$ODD"; echo
env | grep -v '^_=' | sort | cksum
ls -l /usr/bin/cat /etc/passwd
"""

FILES = r"""
set -e
cat given >copied
mkdir -p a/b; echo deep >a/b/file; mv a moved; ln -s moved/b/file soft; ln moved/b/file hard
echo more >>soft; chmod 751 hard; touch -d @1000000000 hard
echo gone >gone; rm gone
mkfifo pipe; echo piped >pipe & cat pipe >from-pipe; rm pipe
seq 100000 >large; truncate -s 300000 large
mkdir many; (cd many; touch $(seq 500)); ls many | wc -l >listed; rm -r many
if touch /usr/forbidden 2>refusal; then exit 1; fi
"""

LISTING = r"find . ! -type d -printf '%p %y %m %n %s %l\n' -type f -exec cksum {} \; | sort; stat -c %Y hard"


def test_the_command_has_its_callers_surroundings(shell):
    run = shell(
        """umask 027; export ODD='a "b"\n$c'; mkdir 'with space'; cd 'with space'
        sh ../show '' 'two words' -- >../native
        launch -hsw -- sh ../show '' 'two words' --""",
        files={"show": SURROUNDINGS},
    )
    assert (run.status, run.stderr) == (0, b"")
    assert run.stdout.decode() == run.file("native")
    assert '[][two words][--][a "b"\n$c]' in run.stdout.decode()


def test_files_end_up_as_after_a_native_run(shell):
    run = shell(
        f"""set -e; mkdir native guest; echo given | tee native/given >guest/given
        (cd native; sh ../work; {LISTING}) >expected
        cd guest; launch -hsw -- sh ../work; {LISTING}""",
        files={"work": FILES},
    )
    assert (run.status, run.stderr) == (0, b"")
    assert run.stdout.decode() == run.file("expected")
    assert run.file("guest/hard") == "deep\nmore\n"


def test_mappings_locks_sockets_terminals_and_devices(shell):
    run = shell(
        """on spr sh -ec 'system; echo shm >/dev/shm/x; cat /dev/shm/x >/dev/stdout; echo lost >/dev/null
        head -c 9 /dev/urandom | wc -c; cat /proc/self/comm'"""
    )
    assert (run.status, run.stderr) == (0, b"")
    assert run.stdout == b"all well\nshm\n9\ncat\n"
    assert run.file("mapped") == "mapped"


def test_bochs_has_one_processor_and_the_translator_has_them_all(bochs, translator):
    assert bochs("on spr cat /sys/devices/system/cpu/online").stdout == b"0\n"
    native, translated = translator("nproc; on spr nproc").stdout.split()
    assert translated == native


def test_a_command_has_the_descriptors_of_its_caller_and_no_others(translator):
    run = translator("exec 7</etc/passwd; ls /proc/self/fd >native; on spr sh -c 'ls /proc/self/fd'")
    assert run.stdout.decode() == run.file("native") == "0\n1\n2\n3\n7\n"


def test_proc_describes_the_chip_and_the_program(shell):
    run = shell(
        "on spr sh -c 'grep -cw -m1 amx_tile /proc/cpuinfo; readlink /proc/self/exe /proc/$$/exe; true'"
    )
    assert run.stdout == b"1\n/usr/bin/readlink\n/usr/bin/dash\n"


def test_what_the_command_leaves_running_is_ended(translator):
    run = translator(
        """on hsw sh -c 'setsid sh daemon & until [ -s pid ]; do sleep 0.1; done'
        test -s pid && test ! -e /proc/$(cat pid)""",
        files={"daemon": "sleep 200 & echo $! >pid; wait"},
    )
    assert run.status == 0
    assert run.rows("total")


def test_more_files_than_descriptors(shell):
    run = shell(
        """walk='find /usr/include -type f -size +1 | sort | cksum; cat /usr/include/a*.h | cksum'
        sh -c "$walk" >native; ulimit -n 128; on hsw sh -c "$walk" """
    )
    assert (run.status, run.stderr) == (0, b"")
    assert run.stdout.decode() == run.file("native")


def test_streams_are_separate_and_exact(shell):
    run = shell(
        r"""head -c 1000000 /dev/urandom >sent
        (sleep 1; cat sent) | on hsw sh -c 'cat; printf "\r\n\0\377" >&2; exit 7' >received
        echo $?; cmp sent received"""
    )
    assert (run.status, run.stdout, run.stderr) == (0, b"7\n", b"\r\n\0\xff")


def test_output_streams_in_order_until_its_reader_leaves(shell):
    run = shell("on hsw sh -c 'echo 1; echo 2 >&2; echo 3; exec yes' 2>&1 | head -4")
    assert run.stdout == b"1\n2\n3\ny\n"
    assert run.file("emulator-error.txt") is None


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("sh -c 'sleep 1000 & kill -TERM $$'", 143),
        ("sh -c 'exit 125'", 125),
        ("/etc/passwd", 126),
        ("no-such-program", 127),
    ],
)
def test_status_is_as_a_shell_gives_it(shell, command, status):
    run = shell(f"on hsw {command}")
    assert run.status == status
    assert run.file("emulator-error.txt") is None
    assert "*total" in run.counts()


def test_the_clock_is_the_hosts_and_a_long_sleep_is_no_hang(shell):
    seconds = 12 if shell.emulator == "bochs" else 1  # Only Bochs has a watchdog.
    run = shell(f"date +%s; on hsw sh -c 'date +%s; sleep {seconds}; date +%s'; date +%s")
    before, start, end, after = map(int, run.stdout.split())
    assert before <= start <= end - seconds
    assert end <= after + 1


def test_overlapping_launches_see_each_others_files(shell):
    run = shell(
        """launch -hsw -omix first.txt -- sh meet a b & launch -spr -omix second.txt -- sh meet b a; wait""",
        files={"meet": 'echo "$1" >>log; touch "$1"; until [ -e "$2" ]; do sleep 0.1; done; echo "$1" >>log'},
    )
    assert sorted(run.file("log").split()) == ["a", "a", "b", "b"]
    assert "*isa-set-AVX512F_512" not in run.counts("first.txt")
    assert run.counts("second.txt")["*total"] > 0


def test_the_kernel_copies_by_the_page_and_was_trimmed(bochs):
    """Losing any of these would break nothing, and only make every cell slower."""
    run = bochs("launch -spr -guest_console -- grep ^flags /proc/cpuinfo")
    assert {b"erms", b"smap"} & set(run.stdout.split()) == {b"erms"}
    assert b"Linux version" in run.stderr
    assert b"ftrace: allocating" not in run.stderr
