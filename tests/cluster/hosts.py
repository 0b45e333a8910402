"""Run a command on a Slurm cluster of three hosts: `python tests/cluster/hosts.py COMMAND ...`.

It needs root, and the environment that `make test-cluster` installs. The command runs on node1 as
an ordinary user, in a read-only view of this repository. The hosts share /home, and each has its
own /tmp.

Everything lives in one new set of namespaces, whose network has no way out. When its first process
ends, for whatever reason, the kernel ends the daemons and drops the links and the mounts.
"""

import contextlib
import os
import shlex
import socket
import socketserver
import subprocess
import sys
import threading
import time
from pathlib import Path

HOSTS = {"node1": "10.77.0.1", "node2": "10.77.0.2", "node3": "10.77.0.3"}
USER, UID = "researcher", 61234
DELAY_MS = 5  # of a slow link, in each direction
STATE = Path("/run/cluster")
VIEW = STATE / "rlbench"
SWITCH = STATE / "switch"  # a socket that takes "HOST direct", "HOST slow" or "HOST cut"
ENVIRONMENT = {
    "PATH": f"{VIEW}/.venv/cluster/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "PYTHONPATH": str(VIEW),
    "HOME": f"/home/{USER}",
    "USER": USER,
    "LANG": "C.UTF-8",
    "PYTEST_ADDOPTS": f"--basetemp=/home/{USER}/tests -p no:cacheprovider",
    "SLURM_CONF": f"{VIEW}/tests/cluster/slurm.conf",
    # Plain TCP between the hosts. They share their cores, so no rank may spin or claim one.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader,tcp",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
}


def shell(script):
    subprocess.run(["sh", "-ec", script], check=True, env=ENVIRONMENT)


def start(name, script):
    with (STATE / f"{name}.log").open("w") as log:
        return subprocess.Popen(
            ["sh", "-ec", script], stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=ENVIRONMENT
        )


def wait_until(script):
    deadline = time.monotonic() + 60
    while subprocess.run(["sh", "-c", script], env=ENVIRONMENT, capture_output=True).returncode:
        if time.monotonic() > deadline:
            raise TimeoutError(f"The cluster did not come up: {script}")
        time.sleep(0.2)


def make_files(repository):
    """Names and a user that exist only in here. Compiled kernels alone are kept for next time."""
    cache = f"{VIEW}/.venv/cluster/cache"
    shell(f"""
        mount -t tmpfs -o mode=755 tmpfs /run
        mkdir -p {VIEW} {STATE}/state /run/munge
        mount --bind {shlex.quote(str(repository))} {VIEW}
        mount -t tmpfs -o mode=755 tmpfs /home
        install -d -o {UID} -g {UID} /home/{USER} /home/{USER}/.cache {cache}
        mount --bind {cache} /home/{USER}/.cache
        python -m compileall -q {VIEW}/rlbench
        mount -o remount,bind,ro {VIEW}
    """)
    addresses = {"localhost": "127.0.0.1"} | HOSTS
    files = {
        "hosts": "".join(f"{address} {name}\n" for name, address in addresses.items()),
        "passwd": f"root:x:0:0::/root:/bin/sh\n{USER}:x:{UID}:{UID}::/home/{USER}:/bin/sh\n",
        "group": f"root:x:0:\n{USER}:x:{UID}:\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }
    for name, content in files.items():
        (STATE / name).write_text(content)
        shell(f"mount --bind {STATE}/{name} /etc/{name}")


def make_network():
    shell("ip link add name hub up type bridge")
    for host, address in HOSTS.items():
        shell(f"""
            ip netns add {host}
            ip link add name {host} up master hub type veth peer name eth0 netns {host}
            ip -n {host} link set lo up
            ip -n {host} address add {address}/24 dev eth0
            ip -n {host} link set eth0 up
        """)


def make_slow_link(host):
    """A detour through a program that holds packets back. Not every kernel has netem.

    Its bridge remembers no address, since one learnt during a replugging would be wrong.
    """
    shell(f"""
        ip link add name {host}-slow up type bridge ageing_time 0
        ip tuntap add {host}-in mode tap && ip link set {host}-in up master {host}-slow
        ip tuntap add {host}-out mode tap && ip link set {host}-out master hub
        vde_switch --daemon --hub --tap {host}-in --sock {STATE}/{host}-slow
    """)
    wire = f"{STATE}/{host}-slow:tap://{host}-out"
    start(f"{host}-wire", f"sleep infinity | wirefilter -v {wire} -d {DELAY_MS}")
    wait_until(f"ip link set {host}-out up && ip link show {host}-out | grep LOWER_UP")


class Switch(socketserver.StreamRequestHandler):
    """Replugs a host for the ordinary user. A host that is cut off is not told so."""

    def handle(self):
        host, way = self.rfile.readline().decode().split()
        port = {"direct": "master hub", "slow": f"master {host}-slow", "cut": "nomaster"}[way]
        if host in HOSTS:
            detour = STATE / f"{host}-slow"
            if way == "slow" and not detour.exists():
                make_slow_link(host)
            if detour.exists():
                shell(f"ip link set {host}-out {'up' if way == 'slow' else 'down'}")
            shell(f"ip link set {host} {port}")
            self.wfile.write(b"ok\n")


def plug(host, way):
    """The user's side of the switch."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(SWITCH))
        connection.sendall(f"{host} {way}\n".encode())
        assert connection.recv(16) == b"ok\n"


def start_daemons():
    """Returns the command that enters node1."""
    shell(f"mungekey --keyfile {STATE}/munge.key")
    munged = f"--key-file {STATE}/munge.key --seed-file {STATE}/munge.seed --origin 127.0.0.1"
    start("munged", f"exec munged --foreground {munged}")
    wait_until("munge --no-input")
    entries = {}
    for host in HOSTS:
        boot = f"""
            cd /
            hostname {host}
            mkdir {STATE}/spool-{host}
            mount -t tmpfs tmpfs /tmp
            mount -t tmpfs tmpfs /dev/shm
            touch {STATE}/{host}.up
            exec slurmd -D
        """
        own = f"ip netns exec {host} unshare --uts --ipc"
        pid = start(host, f"exec {own} sh -ec {shlex.quote(boot)}").pid
        wait_until(f"test -e {STATE}/{host}.up")
        entries[host] = f"nsenter --target {pid} --mount --uts --ipc --net"
    start("slurmctld", f"exec {entries['node1']} slurmctld -D")
    wait_until(f"{entries['node1']} sinfo -h -p main -o '%D %T' | grep -x '3 idle'")
    return entries["node1"]


def inside(command):
    make_files(Path(__file__).resolve().parents[2])
    try:
        make_network()
        enter = start_daemons()
    except (TimeoutError, subprocess.CalledProcessError):
        shell(f"tail -n 20 {STATE}/*.log >&2 || true")
        raise
    server = socketserver.UnixStreamServer(str(SWITCH), Switch)
    os.chown(SWITCH, UID, UID)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    user = f"setpriv --reuid {UID} --regid {UID} --clear-groups env --chdir {VIEW}"
    job = subprocess.Popen([*shlex.split(f"{enter} {user}"), *command], env=ENVIRONMENT)
    while True:  # as the first process, we inherit every orphan
        pid, status = os.wait()
        if pid == job.pid:
            return os.waitstatus_to_exitcode(status)


def main():
    if os.geteuid() or len(sys.argv) < 2:
        sys.exit(__doc__)
    if sys.argv[1] == "--inside" and os.getpid() == 1:
        with contextlib.suppress(KeyboardInterrupt):
            sys.exit(inside(sys.argv[2:]))
        sys.exit(130)
    spaces = ["--pid", "--mount", "--net", "--uts", "--ipc", "--mount-proc", "--kill-child"]
    os.execvp("unshare", ["unshare", *spaces, sys.executable, __file__, "--inside", *sys.argv[1:]])


if __name__ == "__main__":
    main()
