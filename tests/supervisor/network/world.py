"""A runner's machine and a made-up internet: two network namespaces, joined to each other and nothing else.

Every address leads to the internet's one web server, which notes the address that it was reached at.
"""

import ctypes
import os
import socket
import socketserver
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from ipaddress import ip_address
from types import SimpleNamespace

from tests.supervisor.network.support import read_head

RUNNER, NEIGHBOUR, NEIGHBOUR6 = "11.9.0.2", "11.9.0.1", "2a00:9::1"
_CLONE_NEWNET = 0x40000000
_VERSIONS = {1: 4, 28: 6}  # of the addresses that each type of question asks for


@contextmanager
def made_up_world(folder, names):
    """`names` gives each name's addresses; a list of such tuples is answered in turn."""
    with ExitStack() as stack:
        runner, internet = (stack.enter_context(_namespaces()) for _ in range(2))
        _shell(runner, f"ip link add wire type veth peer name wire netns {internet}")
        for pid, four, six in ((runner, RUNNER, "2a00:9::2"), (internet, NEIGHBOUR, NEIGHBOUR6)):
            _shell(pid, f"ip addr add {four}/24 dev wire; ip addr add {six}/64 dev wire nodad")
            _shell(pid, "ip link set lo up; ip link set wire up")
        _shell(internet, "ip route add local 0.0.0.0/0 dev lo; ip route add local ::/0 dev lo table main")
        _shell(runner, f"ip route add default via {NEIGHBOUR}; ip route add default via {NEIGHBOUR6}")
        files = {"resolv.conf": f"nameserver {NEIGHBOUR}\n", "hosts": "", "nsswitch.conf": "hosts: dns\n"}
        for name, text in files.items():
            (folder / name).write_text(text)
            (folder / name).chmod(0o644)
            _shell(runner, f"mount --bind {folder / name} /etc/{name}")
        _shell(runner, "[ ! -d /run/nscd ] || mount -t tmpfs none /run/nscd")

        world = SimpleNamespace(enter=_enter(runner), names=names, reached=[], looked_up=[])
        for pid, kind, handler, address in (
            (internet, _WebServer, _Page, ("::", 80)),
            (internet, _WebServer, _Page, ("::", 25)),
            (internet, socketserver.UDPServer, _Answer, (NEIGHBOUR, 53)),
            (runner, _WebServer, _Page, ("::", 80)),
        ):
            server = stack.enter_context(_made_in(pid, kind, address, handler))
            server.world = world
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            stack.callback(server.shutdown)
        yield world


@contextmanager
def _namespaces():
    """The id of a process that holds a new network and its own mounts, until its input closes."""
    command = ["unshare", "--net", "--mount", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        yield holder.pid


def _enter(pid):
    return ["nsenter", "--net", "--mount", f"--target={pid}"]


def _shell(pid, script):
    subprocess.run([*_enter(pid), "sh", "-ec", script], check=True)


def _made_in(pid, make, *arguments):
    def inside():
        with open(f"/proc/{pid}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), _CLONE_NEWNET) == 0
        return make(*arguments)

    with ThreadPoolExecutor(1) as thread:  # only that thread moves
        return thread.submit(inside).result()


def can_be_made():
    return os.geteuid() == 0 and os.path.exists("/proc/net/if_inet6")


class _WebServer(socketserver.TCPServer):
    address_family = socket.AF_INET6

    def server_bind(self):
        self.socket.setsockopt(socket.SOL_IP, 15, 1)  # IP_FREEBIND, to answer from any IPv6 address
        super().server_bind()


class _Page(socketserver.BaseRequestHandler):
    def handle(self):
        address = self.request.getsockname()[0].removeprefix("::ffff:")
        self.server.world.reached.append(address)
        read_head(self.request)
        self.request.sendall(f"HTTP/1.0 200 OK\r\n\r\nreached {address}\n".encode())


class _Answer(socketserver.BaseRequestHandler):
    def handle(self):
        (query, server), world = self.request, self.server.world
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode())
            at += 1 + query[at]
        name, kind = ".".join(labels), query[at + 2]
        known = world.names.get(name, ())
        if isinstance(known, list):
            known = known[min(world.looked_up.count((name, kind)), len(known) - 1)]
        world.looked_up.append((name, kind))
        packed = [address.packed for address in map(ip_address, known) if address.version == _VERSIONS[kind]]
        head = query[:2] + b"\x81\x80\0\1" + bytes([0, len(packed)]) + bytes(4)
        records = (
            b"\xc0\x0c" + query[at + 1 : at + 5] + bytes(5) + bytes([len(one)]) + one for one in packed
        )
        server.sendto(head + query[12 : at + 5] + b"".join(records), self.client_address)
