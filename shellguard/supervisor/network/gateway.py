"""A box's one way out, from before the box exists until after it is gone, and how its programs find it."""

import select
import socket
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

from ..namespaces import DNS_PORT, NetworkNamespace
from ..protocol import Event, NetworkPolicy, Notice
from ..reach import NONE
from . import dns
from .access import Access, Address, Target, family, loopback_addresses
from .dialer import Dialer
from .http import CLOSE, Sockets, reply
from .log import Log
from .proxy import ProxyConnection

MOST_CONNECTIONS = 256
_SECONDS_FOR_LOOKUPS = 2.0
_SECONDS_TO_FINISH = 10.0
_SPARE_PORT = 43128
_LOOPBACK = "127.0.0.1"

BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
_BUNDLES = (BUNDLE, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem")
# From here, update-ca-certificates puts them back into the bundle.
_AUTHORITIES = "/usr/local/share/ca-certificates/runner.crt"
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
# Many programs bring a bundle of their own, and use the system's only when told to.
_BUNDLE_VARIABLES = (
    "SSL_CERT_FILE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT REQUESTS_CA_BUNDLE AWS_CA_BUNDLE CARGO_HTTP_CAINFO"
).split()


class Gateway:
    """`on_plain_traffic(host, data)` is shown what the box sends, in pieces that overlap by 255 bytes."""

    def __init__(
        self,
        policy: NetworkPolicy,
        wanted: str,
        send: Callable[[Event], None],
        on_plain_traffic: Callable[[str, bytes], None],
    ) -> None:
        access = self._access = Access(policy, wanted)
        self.reach = access.reach
        if access.narrowed:
            gets = "no network" if self.reach == NONE else f"only {self.reach.replace(',', ', ')}"
            send(Notice(f"this runner allows less network than was asked for: the box gets {gets}"))
        self._log = Log(send, on_plain_traffic)
        self._sockets = Sockets()
        self._dialer = Dialer(access, self._sockets, policy.upstream_proxy, policy.authorities)
        self._authorities = policy.authorities
        self._held = ExitStack()
        self._services: dict[socket.socket, Callable[[], None]] = {}  # for when each has something to read
        self._workers: list[threading.Thread] = []
        self._listening: threading.Thread | None = None
        self._stop, self._stopped = map(self._held.enter_context, socket.socketpair())
        # The port is needed before we know where we will listen. One that is free here is free in a box too.
        self._here = self._held.enter_context(socket.socket())
        with suppress(OSError):  # this machine's loopback may be down
            self._here.bind((_LOOPBACK, 0))
        self._port = self._here.getsockname()[1] or _SPARE_PORT
        self._url = f"http://{_LOOPBACK}:{self._port}"
        self.environment = _proxy_environment(self._url, policy.authorities)

    def files(self, read: Callable[[str], bytes | None]) -> dict[str, bytes]:
        """What to put in the box, by absolute path. `read` gives a file of the box's base system."""
        for_apt = "".join(f'Acquire::{scheme}::Proxy "{self._url}";\n' for scheme in ("http", "https"))
        made = {
            "/etc/resolv.conf": b"nameserver 127.0.0.1\noptions attempts:1\n",
            "/etc/apt/apt.conf.d/99proxy": for_apt.encode(),
        }
        path, trusted = next(((path, data) for path in _BUNDLES if (data := read(path))), (BUNDLE, b""))
        if self._authorities:
            made[_AUTHORITIES] = self._authorities.encode()
            trusted += b"\n" + self._authorities.encode()
        return made | dict.fromkeys((BUNDLE, path), trusted)

    def open(self, init_pid: int | None) -> None:
        """Serves in that process's network namespace, or with None in our own. Raises OSError."""
        if init_pid is None:
            self._serve_here()
        else:
            self._serve_in(NetworkNamespace(init_pid))
        self._listening = threading.Thread(target=self._listen, daemon=True)
        self._listening.start()

    def close(self) -> None:
        """What the box had sent and we had not read is still logged, but goes nowhere."""
        self._sockets.end()
        self._stop.close()
        if self._listening:
            self._listening.join()
        self._await_workers()
        self._log.close()
        self._held.close()

    def _await_workers(self) -> None:
        """All but those that wait for a look-up, which nothing interrupts. The log knows of them already."""
        started = time.monotonic()
        while busy := [thread for thread in self._workers if thread.is_alive()]:
            waited = time.monotonic() - started
            if waited > _SECONDS_FOR_LOOKUPS and len(busy) <= self._log.count_underway():
                return
            if waited > _SECONDS_TO_FINISH:
                self._log.gap("the proxy had not read all that the box sent when the run ended")
                return
            busy[0].join(0.05)

    def _serve_here(self) -> None:
        if not self._here.getsockname()[1]:
            self._here.bind((_LOOPBACK, self._port))
        self._accept_on(self._here)

    def _serve_in(self, box: NetworkNamespace) -> None:
        def stand_in(address: Address, target: Target) -> None:
            listener = box.make_socket(family(address), socket.SOCK_STREAM, (str(address), target.port))
            self._accept_on(listener, target)

        self._dialer.box = box
        self._held.callback(box.close)
        self._accept_on(box.make_socket(socket.AF_INET, socket.SOCK_STREAM, (_LOOPBACK, self._port)))
        # Many programs never take loopback to a proxy, so what is allowed there appears on the box's own.
        for target in self._access.allowed:
            for address in loopback_addresses(target.host):
                with suppress(OSError):  # it is listed twice, or the box has no IPv6
                    stand_in(address, target)
        try:
            names = box.make_socket(socket.AF_INET, socket.SOCK_DGRAM, (_LOOPBACK, DNS_PORT))
        except OSError as error:
            why = f"look-ups by programs that ignore the proxy cannot be seen here ({error.strerror})"
            self._log.gap(why, partial=False)
            return
        self._held.enter_context(names).setblocking(False)
        server = dns.NameServer(self._access, self._log, stand_in)
        self._services[names] = partial(server.answer_one, names)

    def _accept_on(self, listener: socket.socket, target: Target | None = None) -> None:
        self._held.enter_context(listener).listen(MOST_CONNECTIONS)
        listener.setblocking(False)
        self._services[listener] = partial(self._accept, listener, target)

    def _listen(self) -> None:
        last_rounds = 2 * MOST_CONNECTIONS  # enough for all that can be waiting
        while last_rounds:
            services, poll = dict(self._services), select.poll()  # a look-up can add to them
            for server in (*services, self._stopped):
                poll.register(server, select.POLLIN)
            ready = {descriptor for descriptor, _ in poll.poll()}
            if ready == {self._stopped.fileno()}:
                return
            last_rounds -= self._stopped.fileno() in ready
            for server, serve_one in services.items():
                if server.fileno() in ready:
                    try:
                        serve_one()
                    except (BlockingIOError, ConnectionError):
                        pass
                    except OSError as error:
                        self._log.gap(f"the proxy could not take a connection ({error.strerror})")
                        time.sleep(0.01)  # the connection is still waiting, and would have us spin

    def _accept(self, listener: socket.socket, target: Target | None) -> None:
        connection = self._sockets.add(listener.accept()[0])
        self._workers = [thread for thread in self._workers if thread.is_alive()]
        if len(self._workers) < MOST_CONNECTIONS:
            thread = threading.Thread(target=self._serve_connection, args=[connection, target], daemon=True)
            with suppress(RuntimeError):  # the machine has no thread to spare
                thread.start()
                self._workers.append(thread)
                return
        self._log.gap("the box opened too many connections at once, and some were refused unread")
        with suppress(OSError):
            connection.send(reply(503, "the box has too many connections open", CLOSE))
        self._sockets.close(connection)

    def _serve_connection(self, connection: socket.socket, target: Target | None) -> None:
        try:
            proxy = ProxyConnection(connection, self._dialer, self._sockets, self._log)
            if target:
                proxy.carry_to(target)
            else:
                proxy.serve()
        except Exception as error:
            self._log.gap(f"the proxy failed on a request ({type(error).__name__})")
        finally:
            self._sockets.close(connection)


def _proxy_environment(proxy: str, authorities: str | None) -> dict[str, str]:
    variables = {**dict.fromkeys(_PROXY_VARIABLES, proxy), "NODE_USE_ENV_PROXY": "1", "SSL_CERT_FILE": BUNDLE}
    if authorities:
        variables |= {**dict.fromkeys(_BUNDLE_VARIABLES, BUNDLE), "NODE_EXTRA_CA_CERTS": _AUTHORITIES}
    return variables
