"""Two hosts on one machine: network namespaces that reach each other, and nothing else."""

import ctypes
import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

_CLONE_NEWNET = 0x40000000
_IP = shutil.which("ip") or shutil.which("ip", path="/usr/sbin:/sbin")


class NoNamespaces(Exception):
    """This machine, or this user, cannot make network namespaces."""


class Namespace:
    def __init__(self, role):
        self.name = f"silkline-{role}-{uuid4().hex[:8]}"

    def ip(self, *arguments):
        _ip("-netns", self.name, *arguments)

    @contextmanager
    def entered(self):
        """Move this thread in. The sockets, threads and processes that it makes there stay there."""
        with Path("/proc/thread-self/ns/net").open("rb") as home, Path("/run/netns", self.name).open("rb") as there:
            _set_namespace(there)
            try:
                yield
            finally:
                _set_namespace(home)


@contextmanager
def two_hosts(**networks):
    """Yield two namespaces with a veth pair for each `name="10.0.0"`. The first is host .1 there, the second .2."""
    if not _IP:
        raise NoNamespaces("iproute2 is not installed")
    hosts = near, far = Namespace("near"), Namespace("far")
    with ExitStack() as stack:
        try:
            for host in hosts:
                _ip("netns", "add", host.name)
                stack.callback(_ip, "netns", "delete", host.name)
                with host.entered():
                    _ip("link", "set", "lo", "up")
            for name, network in networks.items():
                near.ip("link", "add", name, "type", "veth", "peer", "name", name, "netns", far.name)
                for number, host in enumerate(hosts, 1):
                    host.ip("address", "add", f"{network}.{number}/24", "dev", name)
                    host.ip("link", "set", name, "up")
        except OSError as error:
            raise NoNamespaces(f"network namespaces cannot be made here: {error}") from None
        yield hosts


def _ip(*arguments):
    done = subprocess.run([_IP, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise OSError(f"ip {' '.join(arguments)}: {done.stderr.strip()}")


def _set_namespace(file):
    if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), _CLONE_NEWNET):  # os.setns needs Python 3.12
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
