"""Streams through HAProxy to two hosts, while daemons are killed and a link is cut. Needs root and haproxy.

The proxy, the clients and each host are in network namespaces of their own, with no way out.
"""

import argparse
import hashlib
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import zmq

from benchmarks.report import heading, row
from rtsnn import Denoiser, RemoteDenoiser, RtsnnError
from rtsnn.protocol.keys import create_pair
from tests.daemons import Daemon, as_nobody
from tests.namespaces import Namespace

HAPROXY_CONFIG = Path(__file__).parents[2] / "services/haproxy.cfg"
PROXY, PORT = "tcp://127.0.0.1:5570", 5570
HOSTS = "192.0.2.1", "192.0.2.2"  # as in the shipped configuration, which runs unchanged
RATE, FRAMES = 1000, 256
ROUNDS_BETWEEN_FAULTS = 3
DEADLINE_S = 1500


class Sender:
    def __init__(self, seed: int, keys: dict[str, Path]) -> None:
        self.remote = RemoteDenoiser(PROXY, RATE, window=2, **keys)
        self.seed, self.sent, self.received = seed, 0, 0
        self._signal, self._digest = np.random.default_rng(seed), hashlib.sha256()

    def advance(self, goal: int) -> None:
        for cleaned in self.remote.ready():
            self._digest.update(cleaned.samples)
            self.received += 1
        while self.sent < goal and self.remote.pending < 2:
            self.remote.submit(self._signal.standard_normal(FRAMES, np.float32))
            self.sent += 1

    def equals_offline(self) -> bool:
        signal = np.random.default_rng(self.seed).standard_normal(self.sent * FRAMES, np.float32)
        return self._digest.digest() == hashlib.sha256(Denoiser(RATE).process(signal)).digest()


class Host:
    def __init__(self, address: str, config: str, stack: ExitStack) -> None:
        self.network, link = stack.enter_context(Namespace("net")), f"to-{address}"
        _ip(f"link add {link} type veth peer name eth0 netns {self.network.pid}")
        _ip(f"address add 192.0.2.254 peer {address} dev {link}")
        _ip(f"link set {link} up")
        self.network.run(*f"ip address add {address}/24 dev eth0".split())
        self.set_link("up")
        self.endpoint = f"tcp://{address}:{PORT}"
        daemon = Daemon("denoiser", "--bind", self.endpoint, config=config, prefix=self.network.prefix)
        self.daemon = stack.enter_context(daemon)

    def set_link(self, state: str) -> None:
        self.network.run("ip", "link", "set", "eth0", state)


def _ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


def run_until(senders: list[Sender], goal: int, share: float = 1.0) -> None:
    """Keep every stream sending until `share` of them have `goal` chunks back."""
    while sum(sender.received >= goal for sender in senders) < share * len(senders):
        for sender in senders:
            sender.advance(goal + (share < 1) * ROUNDS_BETWEEN_FAULTS)
        time.sleep(0.002)


def strike(hosts: list[Host], senders: list[Sender], kills: int) -> Iterator[tuple[str, int, float]]:
    """Hit the busier host, with chunks in flight; yield each fault, its victims, and the time until all moved on."""
    goal = 0
    for fault in ["kill -9"] * (kills // 2) + ["cut link"] + ["kill -9"] * (kills - kills // 2):
        goal += ROUNDS_BETWEEN_FAULTS
        run_until(senders, goal, share=0.5)
        victims, host = max(((host.daemon.status().streams, host) for host in hosts), key=lambda pair: pair[0])
        started = time.monotonic()
        if fault == "cut link":
            host.set_link("down")
        else:
            host.daemon.kill()
        goal += ROUNDS_BETWEEN_FAULTS + 1
        run_until(senders, goal)
        yield fault, victims, time.monotonic() - started
        if fault == "cut link":
            host.set_link("up")
            time.sleep(2)  # for the proxy to notice, and for the host to learn that its connections are dead
        else:
            host.daemon.start()


def refusals(keys: Path, hosts: list[Host]) -> Iterator[tuple[str, str]]:
    wrong = {"key": keys / "stranger.key_secret", "server_key": keys / "daemon.key"}
    for route, endpoint in {"through the proxy": PROXY, "directly": hosts[0].endpoint}.items():
        connect = partial(RemoteDenoiser, endpoint, RATE)
        yield f"a wrong key, {route}", _outcome(partial(connect, **wrong))
        yield f"no key, {route}", _outcome(connect)
        yield f"another local user, {route}", as_nobody(connect)


def _outcome(action: Callable[[], object]) -> str:
    try:
        action()
    except RtsnnError as error:
        return str(error)
    return "done"


def keyless_daemons_are_unreachable(hosts: list[Host], stack: ExitStack) -> bool:
    """Put a keyless socket where the proxy expects a classifier, and try to reach it."""
    script = f"import zmq; s = zmq.Context().socket(zmq.REP); s.bind('tcp://{HOSTS[0]}:5571'); s.send(s.recv())"
    echo = stack.enter_context(subprocess.Popen([*hosts[0].network.prefix, sys.executable, "-c", script]))
    stack.callback(echo.kill)
    time.sleep(2.5)  # for the proxy's first checks
    with zmq.Context() as context, context.socket(zmq.REQ) as caller:
        caller.linger = 0
        caller.connect("tcp://127.0.0.1:5571")
        caller.send(b"anyone?")
        return not caller.poll(1000) and echo.poll() is None


def run(streams: int, kills: int) -> bool:
    _ip("link set lo up")
    with ExitStack() as stack:
        keys = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name in "daemon", "client", "stranger":
            create_pair(keys / name)
        config = f'secret_key = "{keys}/daemon.key_secret"\nclients.client.key = "{keys}/client.key"'
        hosts = [Host(address, config, stack) for address in HOSTS]
        proxy = stack.enter_context(subprocess.Popen(["haproxy", "-q", "-db", "-f", HAPROXY_CONFIG]))
        stack.callback(proxy.kill)
        own = {"key": keys / "client.key_secret", "server_key": keys / "daemon.key"}
        senders = [Sender(seed, own) for seed in range(streams)]
        faults = list(strike(hosts, senders, kills))
        exact = sum(sender.equals_offline() for sender in senders)
        turned_away = dict(refusals(keys, hosts))
        shielded = keyless_daemons_are_unreachable(hosts, stack)

    heading("Fault", "Times", "Streams hit, in all", "Until every stream is moving again, median", "Longest")
    for kind in "kill -9", "cut link":
        victims, seconds = zip(*(fault[1:] for fault in faults if fault[0] == kind), strict=True)
        row(kind, len(seconds), sum(victims), f"{np.median(seconds):.1f} s", f"{max(seconds):.1f} s")
    print(f"\n{exact} of {streams} streams equal the offline result ({senders[0].sent} chunks each)")
    print(f"a keyless socket behind the proxy is {'unreachable' if shielded else 'EXPOSED'}")
    for who, told in turned_away.items():
        print(f"{who}: {told}")
    return exact == streams and shielded and all(" key" in told for told in turned_away.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=2000)
    parser.add_argument("--kills", type=int, default=20)
    args = parser.parse_args()
    network = str(Path("/proc/self/ns/net").readlink())
    if os.environ.setdefault("OUTER_NETWORK", network) == network:
        os.execvp("unshare", ["unshare", "--net", *sys.orig_argv])
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"not finished after {DEADLINE_S} s"))
    signal.alarm(DEADLINE_S)
    sys.exit(0 if run(args.streams, args.kills) else 1)


if __name__ == "__main__":
    main()
