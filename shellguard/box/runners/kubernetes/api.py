"""The few requests that we make of a cluster, through the official client.

Its generic calls, on plain JSON: importing its typed ones takes four times as long.
"""

import json
import os
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any

from kubernetes.client import ApiClient, ApiException, Configuration
from kubernetes.config import load_incluster_config, load_kube_config
from kubernetes.stream.ws_client import create_websocket, get_websocket_url
from urllib3.exceptions import HTTPError
from urllib3.util import create_urllib3_context
from websocket import ABNF, WebSocket, WebSocketBadStatusException, WebSocketException

from shellguard.box.pipe import SILENCE_SECONDS, Pipe, as_text
from shellguard.box.runners.kubernetes.pod import CONTAINER, LABELS, ClusterError, Manifest, is_leftover
from shellguard.box.runners.kubernetes.target import Target

CONNECT_SECONDS = 10
ANSWER_SECONDS = 40  # an admission webhook may take 30
_ATTEMPTS = 4
_GROUPS = {"pods": "/api/v1", "events": "/api/v1", "jobs": "/apis/batch/v1"}

Query = list[tuple[str, str]]

_STDIN, _STDOUT, _STDERR, _STATUS = (bytes([number]) for number in range(4))


class Api:
    """Within one namespace. Whatever goes wrong is a `ClusterError`."""

    def __init__(self, target: Target) -> None:
        self._namespace = target.namespace
        self._configuration = _configuration(target)
        self._client = ApiClient(self._configuration)
        if self._configuration.verify_ssl:
            pool = self._client.rest_client.pool_manager.connection_pool_kw
            pool["ssl_context"] = _verifying_as_kubectl_does(has_authority=bool(pool.get("ca_certs")))
        self.has_answered = False
        self._now: datetime | None = None  # by the cluster's clock, at its last answer

    def close(self) -> None:
        self._client.close()

    def create(self, manifest: Manifest) -> Manifest:
        return self._call("POST", f"{manifest['kind'].lower()}s", body=manifest)

    def pod(self, name: str) -> Manifest | None:
        return self._unless_gone("GET", f"pods/{name}")

    def events(self, pod: Manifest) -> list[Manifest]:
        about = _selector({"involvedObject.uid": pod["metadata"]["uid"]})
        try:
            return self._call("GET", "events", [("fieldSelector", about)]).get("items") or []
        except ClusterError:  # they only add detail
            return []

    def remove(self, name: str) -> None:
        """A Pod, and its timer."""
        query = [("propagationPolicy", "Background")]
        self._unless_gone("DELETE", f"pods/{name}", query)
        with suppress(ClusterError):  # a timer removes itself in the end
            self._call("DELETE", f"jobs/{name}", query)

    def remove_leftovers(self) -> Iterator[str]:
        """The Pods that killed clients left behind. Yields the name of each as it is removed."""
        pods = self._call("GET", "pods", [("labelSelector", _selector(LABELS))]).get("items") or []
        # Never by our own clock: one that is ahead would end other users' runs.
        if (now := self._now) is None:
            raise ClusterError("the cluster's answer has no date, so no Pod's age is known")
        for pod in pods:
            if is_leftover(pod, now):
                self.remove(pod["metadata"]["name"])
                yield pod["metadata"]["name"]

    def execute(self, pod: str, command: tuple[str, ...]) -> WebSocket:
        query = [("container", CONTAINER), *((stream, "true") for stream in ("stdin", "stdout", "stderr"))]
        _, url, headers = self._request("GET", f"pods/{pod}/exec", query + [("command", w) for w in command])
        opened: Future[WebSocket] = Future()

        def connect() -> None:  # in a thread, since the client sets no time limit
            try:
                opened.set_result(create_websocket(self._configuration, get_websocket_url(url), headers))
            except Exception as error:
                opened.set_exception(error)

        threading.Thread(target=connect, daemon=True).start()
        try:
            return opened.result(ANSWER_SECONDS)
        except WebSocketBadStatusException as error:
            raise _refusal(error.status_code, error.resp_body or b"") from None
        except (OSError, WebSocketException) as error:
            raise self._unreachable(error) from None

    def _unless_gone(self, method: str, path: str, query: Query | None = None) -> Manifest | None:
        try:
            return self._call(method, path, query)
        except ClusterError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    def _call(
        self, method: str, path: str, query: Query | None = None, body: Manifest | None = None
    ) -> Manifest:
        for attempt in range(1, _ATTEMPTS):
            try:
                return self._call_once(method, path, query, body)
            except ClusterError as error:
                # Either way it did nothing. Runs that start together conflict over the quota's count.
                if error.status not in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.CONFLICT):
                    raise
                time.sleep(attempt / 2)
        return self._call_once(method, path, query, body)

    def _call_once(self, method: str, path: str, query: Query | None, body: Manifest | None) -> Manifest:
        try:
            response = self._client.call_api(
                *self._request(method, path, query), body, _request_timeout=(CONNECT_SECONDS, ANSWER_SECONDS)
            )
            answer = response.read()
        except (ApiException, HTTPError, OSError) as error:
            raise self._unreachable(error) from None
        self.has_answered, self._now = True, _date(response.headers.get("Date"))
        if response.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise _refusal(response.status, answer)
        if "kind" not in (manifest := _parsed(answer)):
            raise ClusterError(f"{self._configuration.host} does not answer as a Kubernetes API does")
        return manifest

    def _request(self, method: str, path: str, query: Query | None) -> tuple[str, str, dict[str, str]]:
        return self._client.param_serialize(
            method,
            f"{_GROUPS[path.partition('/')[0]]}/namespaces/{self._namespace}/{path}",
            query_params=query,
            header_params={"Accept": "application/json", "Content-Type": "application/json"},
            auth_settings=["BearerToken"],
        )[:3]

    def _unreachable(self, error: BaseException) -> ClusterError:
        while not isinstance(error, OSError) and (wrapped := error.__cause__ or error.__context__):
            error = wrapped
        cause = getattr(error, "strerror", None) or str(error) or "timed out"
        return ClusterError(f"cannot reach the cluster at {self._configuration.host}: {cause}")


def _configuration(target: Target) -> Configuration:
    configuration = Configuration(retries=False)
    try:
        if target.kubeconfigs:
            files = os.pathsep.join(map(str, target.kubeconfigs))
            load_kube_config(files, target.context, configuration, persist_config=False)
        else:
            load_incluster_config(configuration)
    except Exception as error:  # it passes on whatever its parsers and plugins raise
        source = f'context "{target.context}"' if target.context else "this Pod's service account"
        raise ClusterError(f"cannot use {source}: {error}") from None
    return configuration


def _verifying_as_kubectl_does(*, has_authority: bool) -> ssl.SSLContext:
    """From Python 3.13 on, the default wants key identifiers that older clusters' certificates lack.

    The chain and the host's name are still checked. The client adds the kubeconfig's certificates.
    """
    context = create_urllib3_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if not has_authority:
        context.load_default_certs()
    return context


def _refusal(status: int, answer: bytes) -> ClusterError:
    said = _parsed(answer).get("message") or answer[:500].decode(errors="replace").strip()
    return ClusterError(f"the cluster answered {status}" + (f": {said}" if said else ""), status)


def _parsed(answer: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(answer)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _selector(values: dict[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in values.items())


def _date(header: str | None) -> datetime | None:
    try:
        return parsedate_to_datetime(header or "").replace(tzinfo=UTC)
    except ValueError:
        return None


class ExecStream(Pipe):
    """Through an exec's WebSocket, where the first byte of each message says which stream it is of."""

    _chunk_bytes = 32 * 1024

    def __init__(self, websocket: WebSocket, why_pod_ended: Callable[[], str | None]) -> None:
        assert websocket.sock
        websocket.settimeout(SILENCE_SECONDS)
        self._websocket = websocket
        self._socket: socket.socket = websocket.sock
        self._lock = threading.Lock()  # a TLS connection cannot be read and written at once
        self._why_pod_ended = why_pod_ended
        self._ending: str | None = None

    def __exit__(self, *_: object) -> None:
        """Hanging up ends the supervisor's input, and so the box. It happens too if we are killed."""
        with suppress(OSError):
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)  # below TLS, which a writer may be inside
        with self._lock:
            self._websocket.shutdown()

    def _write(self, data: bytes) -> int:
        try:
            with self._lock:
                self._websocket.send_binary(_STDIN + data)
        except WebSocketException:
            raise BrokenPipeError from None
        return len(data)

    def receive(self, seconds: float) -> bytes | None:
        if self._ending is not None:
            return b""
        if not self._readable(seconds) or not self._lock.acquire(timeout=seconds):
            return None
        try:
            opcode, frame = self._websocket.recv_data_frame(control_frame=True)
        except (OSError, WebSocketException) as error:
            self._ending = f"the connection to the cluster broke: {error}"
            return b""
        finally:
            self._lock.release()
        if opcode == ABNF.OPCODE_CLOSE:
            self._ending = "the cluster closed the connection"
        return self._sort(frame.data[:1], frame.data[1:]) if opcode == ABNF.OPCODE_BINARY else None

    def _readable(self, seconds: float) -> bool:
        if isinstance(self._socket, ssl.SSLSocket) and self._socket.pending():
            return True
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(seconds * 1000))

    def _sort(self, stream: bytes, data: bytes) -> bytes | None:
        if stream == _STDOUT:
            return data or None
        if stream == _STDERR:
            self.add_stderr(data)
        elif stream == _STATUS and data:
            self._ending = "the supervisor ended"
            with suppress(ValueError, TypeError, KeyError):
                self._ending = str(json.loads(data)["message"])
        return None

    def last_words(self) -> str:
        return "\n".join(filter(None, (as_text(self.stderr_tail) or self._ending, self._why_pod_ended())))
