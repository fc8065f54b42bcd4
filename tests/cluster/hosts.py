"""Test hosts made of namespaces, on a switch of their own with no way out. It needs root.

All their processes live under one that reads a pipe of ours, so the kernel removes them when we end, however we end.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())
PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin"])
ENVCHECK = [sys.executable, "-m", "envcheck", "cluster"]
ISOLATE = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


def why_not(*programs):
    """Why test hosts cannot be made here, if so."""
    lacking = [name for name in ("ip", "nft", "nsenter", *programs) if not shutil.which(name, path=PATH)]
    if lacking:
        return f"needs {', '.join(lacking)}"
    return "needs root, and namespaces" if subprocess.run([*ISOLATE, "true"], capture_output=True).returncode else ""


class Ending(NamedTuple):
    status: int
    out: str
    err: str
    seconds: float

    @property
    def report(self):
        """A launcher may print lines of its own around it."""
        return json.JSONDecoder().raw_decode(self.out[self.out.index('{\n "schema_version"') :])[0]


class Hosts:
    """node0, node1 ... each with eth0 on port0, port1 ... Its index is 10, so that a test can put another before it."""

    def __init__(self, count=3, ipv6=False):
        self.names = [f"node{number}" for number in range(count)]
        self.ipv6, self.holders, self.pids = ipv6, [], {}
        self.folder = Path(tempfile.mkdtemp(prefix="envcheck-hosts-"))
        self.variables = {name: {} for name in self.names}
        self.delays = dict.fromkeys(self.names, 0)

    def address(self, number):
        return f"2001:db8::{10 + number}" if self.ipv6 else f"192.0.2.{10 + number}"

    def __enter__(self):
        (self.folder / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
        self._hold("switch", "ip link add switch type bridge mcast_snooping 0; ip link set switch addrgenmode none up")
        table = "127.0.0.1 localhost\n" + "".join(f"{self.address(n)} {name}\n" for n, name in enumerate(self.names))
        for number, name in enumerate(self.names):
            (self.folder / name).mkdir()
            (self.folder / f"{name}.hosts").write_text(table)
            self._hold(
                name,
                f"""hostname {name}; mount -t sysfs sysfs /sys; mount -t tmpfs tmpfs /dev/shm; ip link set lo up
                mount --bind {self.folder}/{name}.hosts /etc/hosts
                mount --bind {self.folder}/nsswitch.conf /etc/nsswitch.conf
                echo {int(not self.ipv6)} > /proc/sys/net/ipv6/conf/default/disable_ipv6""",
            )
            self.sh(name, f"ip link add eth0 index 10 type veth peer name port{number} netns 1")
            self.sh("switch", f"ip link set port{number} addrgenmode none master switch up")
            prefix = "64 nodad" if self.ipv6 else "24"
            self.sh(name, f"ip address add {self.address(number)}/{prefix} dev eth0; ip link set eth0 up")
        return self

    def __exit__(self, *exception):
        for holder in self.holders:
            holder.stdin.close()
        for holder in self.holders:
            holder.wait()
        shutil.rmtree(self.folder)

    def _hold(self, name, script):
        start = [*self.enter("switch"), "unshare", "--net", "--uts", "--ipc", "--mount"] if self.holders else ISOLATE
        command = [*start, "sh", "-ec", f"{script}\necho $$; exec cat >/dev/null"]
        self.holders.append(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"PATH": PATH})
        )
        with self.holders[-1].stdout as ready:
            self.pids[name] = str(int(ready.readline()))

    def enter(self, name):
        outer = self.holders[0].pid
        switch = ["nsenter", "-t", str(outer), "-n", "-m", f"--pid=/proc/{outer}/ns/pid_for_children"]
        return switch if name == "switch" else [*switch, "nsenter", "-t", self.pids[name], "-n", "-u", "-i", "-m"]

    def sh(self, name, script):
        subprocess.run([*self.enter(name), "sh", "-ec", script], check=True, env={"PATH": PATH}, timeout=120)

    def apply(self, steps):
        """Each is "on" a host, the switch or "all", with "run", "names", "variables" or "delay", as in cases.json."""
        for step in steps:
            for name in self.names if step["on"] == "all" else [step["on"]]:
                if "run" in step:
                    self.sh(name, "\n".join(step["run"]))
                for alias, address in step.get("names", {}).items():
                    path, alias = self.folder / f"{name}.hosts", name if alias == "self" else alias
                    lines = [line for line in path.read_text().splitlines(keepends=True) if line.split()[1] != alias]
                    path.write_text("".join(lines) + (f"{address} {alias}\n" if address else ""))
                if name != "switch":
                    self.variables[name].update(step.get("variables", {}))
                    self.delays[name] = step.get("delay", self.delays[name])

    def start(self, name, command, ranked=True):
        """`ranked` gives it the variables that torch.distributed reads."""
        place = {"RANK": str(self.names.index(name)), "WORLD_SIZE": str(len(self.names))}
        place.update(MASTER_ADDR="node0", MASTER_PORT="29500")
        own = str(self.folder / name)
        variables = {"PATH": PATH, "HOME": own, "TMPDIR": own, **(place if ranked else {}), **self.variables[name]}
        with open(f"{own}/out", "w") as out, open(f"{own}/err", "w") as err:
            late = ["sh", "-c", f'cd {own}; sleep {self.delays[name]}; exec "$@"', "sh"]
            command = [*self.enter(name), *late, *map(str, command)]
            return subprocess.Popen(command, env=variables, stdin=subprocess.DEVNULL, stdout=out, stderr=err)

    def run(self, command, on=None, ranked=True, seconds=600):
        """On each host that starts at all. `command` may be a function of the host's number."""
        names = on or [name for name in self.names if self.delays[name] is not None]
        began, endings = time.monotonic(), {}
        commands = {name: command(self.names.index(name)) if callable(command) else command for name in names}
        for name, process in [(name, self.start(name, commands[name], ranked)) for name in names]:
            status = process.wait(max(began + seconds - time.monotonic(), 0.1))
            out, err = ((self.folder / name / stream).read_text() for stream in ("out", "err"))
            endings[name] = Ending(status, out, err, time.monotonic() - began)
        return endings

    def remote_shell(self):
        """A program that stands in for ssh."""
        script = self.folder / "rsh"
        branches = "".join(f"{name}) pid={self.pids[name]} ;; " for name in self.names)
        script.write_text(f'#!/bin/sh\ncase $1 in {branches}esac; shift\nexec nsenter -t $pid -n -u -i -m sh -c "$*"\n')
        script.chmod(0o755)
        return script
