# SPDX-License-Identifier: GPL-2.0-only
"""Two private network namespaces of the running kernel, joined by a slow, lossy link. Needs root.

    with open_link(Link(delay_s=0.05, loss=0.02)) as (client, server):
        with server.entered():
            program = subprocess.Popen(["some-server", server.address])
        with client.entered():
            connection = socket.socket()

Each namespace has one TUN device and no other way out. They have no names, so the kernel removes
them when their last process, socket and descriptor has gone, even after a crash."""

import ctypes
import fcntl
import multiprocessing
import os
import random
import select
import struct
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

CLONE_NEWNET = 0x40000000
TUNSETIFF = 0x400454CA
IFF_TUN_NO_PI = 0x1001
MTU = 1500
LIBC = ctypes.CDLL(None, use_errno=True)


@dataclass(frozen=True)
class Link:
    """The same in each direction. Its queue has no limit, and its rate counts IP packets."""

    delay_s: float
    rate_bps: float = 100e6
    loss: float = 0  # Of each packet, independently
    seed: int = 1


@dataclass(frozen=True)
class Host:
    address: str
    namespace: int  # File descriptors
    device: int

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Sockets and processes that this thread makes meanwhile stay in the host for good."""
        with _returning():
            _check(LIBC.setns(self.namespace, CLONE_NEWNET))
            yield


def take_priority(priority: int = 1) -> None:
    """Puts this thread, and what it starts, ahead of ordinary processes. The relay has 2."""
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))


@contextmanager
def open_link(link: Link) -> Iterator[tuple[Host, Host]]:
    """The client's host and the server's. It forks, so call it before starting threads."""
    with ExitStack() as stack:
        hosts = _make_host("192.0.2.1", stack), _make_host("192.0.2.2", stack)
        relay = multiprocessing.get_context("fork").Process(
            target=_relay, args=(link, hosts, os.getpid()))
        relay.start()
        stack.callback(relay.join)
        stack.callback(relay.kill)
        yield hosts


def _check(status: int) -> None:
    if status != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), "network namespace")


def _open_namespace() -> int:
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


@contextmanager
def _returning() -> Iterator[None]:
    home = _open_namespace()
    try:
        yield
    finally:
        status = LIBC.setns(home, CLONE_NEWNET)
        os.close(home)
        _check(status)


def _make_host(address: str, stack: ExitStack) -> Host:
    with _returning():
        _check(LIBC.unshare(CLONE_NEWNET))
        namespace = _open_namespace()
        stack.callback(os.close, namespace)
        device = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
        stack.callback(os.close, device)
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"link", IFF_TUN_NO_PI))
        # The long queue holds a burst until the relay reads it.
        commands = ["link set lo up", "link set dev link addrgenmode none",
                    f"address add {address}/24 dev link",
                    f"link set dev link mtu {MTU} txqueuelen 10000 up"]
        subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)
    return Host(address, namespace, device)


class _Direction:
    def __init__(self, link: Link, source: Host, sink: Host) -> None:
        self.link, self.source, self.sink = link, source.device, sink.device
        self.random = random.Random(f"{link.seed} {source.address}")
        self.free_at = 0.0
        self.travelling: deque[tuple[float, bytes]] = deque()

    def take(self) -> None:
        with suppress(BlockingIOError):
            packet = os.read(self.source, MTU)
            self.free_at = max(self.free_at, time.monotonic())
            self.free_at += 8 * len(packet) / self.link.rate_bps
            if self.random.random() >= self.link.loss:
                self.travelling.append((self.free_at + self.link.delay_s, packet))

    def deliver(self) -> float:
        """Returns when to call again."""
        if self.travelling and self.travelling[0][0] <= time.monotonic():
            os.write(self.sink, self.travelling.popleft()[1])
        return self.travelling[0][0] if self.travelling else time.monotonic() + 1


def _relay(link: Link, hosts: tuple[Host, Host], parent: int) -> None:
    take_priority(2)
    ways = {way.source: way for way in (_Direction(link, *hosts), _Direction(link, *hosts[::-1]))}
    while os.getppid() == parent:
        due = min(way.deliver() for way in ways.values())
        # Unlike poll and epoll, select sleeps for less than a millisecond.
        for device in select.select(list(ways), [], [], max(due - time.monotonic(), 0))[0]:
            ways[device].take()
