"""Test hosts on one machine, each with its own network, processes, home and /tmp. Needs root.

`ray up` and `ray stop` kill processes by name, so they must run on a host and nowhere else. No
host has a route out. All ends with the test process: nothing has a name outside it.
"""

import ctypes
import itertools
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from tests.project import wait_for

REPOSITORY = Path(__file__).parents[2]
HOME, SHARED = "/tmp/home", "/run/shared"  # as a host sees them
OWN_ADDRESS = "10.77.0.1"  # the test process's
_NEW_NETWORK = 0x40000000
_ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin",
    "PYTHONPATH": os.environ.get("PYTHONPATH", ""),
    "LANG": "C.UTF-8",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "HF_HUB_OFFLINE": "1",
    # A silent node counts as dead after about 15 s, in place of a minute.
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_timeout_ms": "3000",
    "RAY_health_check_failure_threshold": "4",
    "AUTOSCALER_UPDATE_INTERVAL_S": "2",
}
_BOOT = """
    hostname "$1"; mount --bind "$2/hosts" /etc/hosts; mount --bind "$2/passwd" /etc/passwd
    mount -t tmpfs run /run; mkdir /run/sshd /run/shared; mount --bind "${2%/*}/shared" /run/shared
    disk=$2/disk; shift 2
    for kept; do mkdir -p "$disk/${kept#/tmp/}"; mount --bind "$kept" "$disk/${kept#/tmp/}"; done
    mount --rbind "$disk" /tmp; ip link set lo up
    /usr/sbin/sshd -De -f /run/shared/sshd_config 2>/tmp/sshd.log &
    echo up; read -r || true
"""
_cables = itertools.count()


def _do(command):
    subprocess.run(shlex.split(command), check=True, env=_ENVIRONMENT)


@contextmanager
def network(folder):
    """Moves this thread, and all that it starts, into a new network with a switch for hosts."""
    libc = ctypes.CDLL(None, use_errno=True)
    (shared := folder / "shared").mkdir()
    for key in ("key", "host_key"):
        _do(f"ssh-keygen -qN '' -t ed25519 -f {shared / key}")
    settings = [f"HostKey {SHARED}/host_key", f"AuthorizedKeysFile {SHARED}/key.pub"]
    settings += ["StrictModes no", "PasswordAuthentication no", "PidFile none"]
    (shared / "sshd_config").write_text("\n".join(settings))
    with Path("/proc/thread-self/ns/net").open() as before:
        assert libc.unshare(_NEW_NETWORK) == 0, os.strerror(ctypes.get_errno())
        try:
            _do("ip link set lo up")
            _do("ip link add switch up address 02:00:00:00:00:01 type bridge")
            _do(f"ip address add {OWN_ADDRESS}/24 dev switch")
            yield shared
        finally:
            libc.setns(before.fileno(), _NEW_NETWORK)


class Host:
    def __init__(self, folder, name, number):
        self.name, self.address, self._number = name, f"10.77.0.{number}", number
        self._folder = folder / name
        self.disk = self._folder / "disk"
        self.home = self.disk / "home"
        self._machine = None
        self.boot()

    def boot(self):
        """As a new machine at the same address: with an empty disk."""
        self.crash()
        shutil.rmtree(self._folder, ignore_errors=True)
        self.home.mkdir(parents=True)
        self.disk.chmod(0o1777)
        # Without this file, Ray's head asks the cloud metadata addresses where it is.
        (self.home / "ray_bootstrap_config.yaml").write_text("{}")
        exports = (f"export {name}={shlex.quote(value)}\n" for name, value in _ENVIRONMENT.items())
        (self.home / ".bashrc").write_text("".join(exports))
        (self._folder / "hosts").write_text(f"127.0.0.1 localhost\n{self.address} {self.name}\n")
        users = Path("/etc/passwd").read_text().replace(":/root:", f":{HOME}:", 1)
        (self._folder / "passwd").write_text(users)
        places = sorted({sys.prefix, sys.base_prefix, str(REPOSITORY)})
        kept = [place for place in places if place.startswith("/tmp/")]
        apart = shlex.split("unshare --net --pid --uts --fork --mount-proc --kill-child")
        self._machine = subprocess.Popen(
            [*apart, "bash", "-ec", _BOOT, "boot", self.name, self._folder, *kept],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=_ENVIRONMENT,
        )
        assert self._machine.stdout.readline() == b"up\n"
        [self._init] = psutil.Process(self._machine.pid).children()
        self._cable = f"cable{next(_cables)}"
        plug = f"name eth0 address 02:00:00:00:00:{self._number:02x} netns {self._init.pid}"
        _do(f"ip link add {self._cable} up master switch type veth peer {plug}")
        self.run(f"ip address add {self.address}/24 dev eth0; ip link set eth0 up")
        wait_for(lambda: "listening" in self.run("cat /tmp/sshd.log || true"))

    def crash(self):
        if self._machine:
            self._init.kill()  # which takes all the host's processes along
            self._machine.communicate()
            subprocess.run(
                ["ip", "link", "delete", self._cable], env=_ENVIRONMENT, capture_output=True
            )
            self._machine = None

    def link(self, state):
        _do(f"ip link set {self._cable} {state}")

    def start(self, command, **variables):
        """Starts a shell command in the host's home. Its streams go to `.out` and `.err` files."""
        number = next(_cables)
        out, err = (self._folder / f"{number}.{stream}" for stream in ("out", "err"))
        enter = ["nsenter", f"--target={self._init.pid}", "--net", "--pid", "--mount", "--uts"]
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                [*enter, "bash", "-c", f"cd; {command}"],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=_ENVIRONMENT | {"HOME": HOME, "TERM": "xterm"} | variables,
            )
        process.out, process.err = out.read_text, err.read_text
        return process

    def run(self, command, status=0, **variables):
        """Returns all that the command printed."""
        return ended(self.start(command, **variables), status)


def ended(process, status=0):
    process.wait(500)
    assert process.returncode == status, process.out() + process.err()
    return process.out() + process.err()
