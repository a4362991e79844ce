"""A private one-node Slurm, for root on Debian. By hand: python -m tests.remote.slurm_node CMD..."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests import needs
from tests.support import wait_for

_PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch")
_PATH = f"{os.environ['PATH']}:/usr/sbin"
_CONFIGURATION = """\
ClusterName=private
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes={host} Default=YES
"""


class NoSlurm(Exception):
    """This machine cannot have one."""


def install():
    if os.geteuid() != 0:
        raise NoSlurm("a private Slurm needs root")
    if all(shutil.which(program, path=_PATH) for program in _PROGRAMS):
        return
    if not shutil.which("apt-get"):
        raise NoSlurm("install slurmctld, slurmd, slurm-client and munge")
    needs.install("slurmctld", "slurmd", "slurm-client", "munge")


@contextmanager
def private_slurm():
    """Gives the variables that lead Slurm's commands to it."""
    install()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        variables = {"SLURM_CONF": str(_configure(folder))}
        env = {**os.environ, **variables, "PATH": _PATH}
        log = stack.enter_context((folder / "log").open("w"))
        daemons = []

        def start(*command):
            # So that a test run that is killed leaves no daemon.
            command = ["setpriv", "--pdeathsig", "TERM", *command]
            daemon = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)
            daemons.append(daemon)

        def ask(*command):
            assert all(daemon.poll() is None for daemon in daemons), (folder / "log").read_text()
            return subprocess.run(command, env=env, capture_output=True, text=True).stdout.strip()

        files = ("key-file", "pid-file", "seed-file", "socket")
        start("munged", "--foreground", "--force", *(f"--{name}={folder}/munge.{name}" for name in files))
        wait_for((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: ask("sinfo", "--noheader", "--format=%T") == "idle")
        try:
            yield variables
        finally:
            # The daemons would leave their jobs behind.
            ask("scancel", "--partition=main")
            wait_for(lambda: not ask("squeue", "--noheader"))


def _configure(folder):
    for name in ("state", "spool"):
        (folder / name).mkdir()
    key = folder / "munge.key-file"
    key.touch(0o600)
    key.write_bytes(os.urandom(128))
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = [one.getsockname()[1], other.getsockname()[1]]
    host = socket.gethostname().partition(".")[0]
    (folder / "slurm.conf").write_text(_CONFIGURATION.format(host=host, ports=ports, folder=folder))
    return folder / "slurm.conf"


def main(command):
    if not command:
        return __doc__
    # Ctrl-C is for the command, which needs the daemons in order to cancel its jobs.
    with private_slurm() as variables, subprocess.Popen(command, env={**os.environ, **variables}) as process:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda number, frame: process.terminate())
        return process.wait()


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except NoSlurm as reason:
        sys.exit(f"error: {reason}")
