"""One E2B VM as a byte pipe. The SDK's calls block, so threads make them and the run stays interruptible."""

import hashlib
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import Self

from e2b import (
    ApiParams,
    BuildException,
    CommandExitException,
    Sandbox,
    SandboxException,
    SandboxNetworkOpts,
    Template,
)

from shellguard.box.pipe import TICK_SECONDS, Pipe, as_text
from shellguard.box.rootfs import ADJUSTMENTS, PACKAGES, SUITE

# The service does not notice a client that has gone. So a VM lives only for as long as we keep asking.
LEASE_SECONDS = 60
RENEWAL_SECONDS = 15
TEMPLATE = "shellguard-" + hashlib.sha256(repr((SUITE, PACKAGES, ADJUSTMENTS)).encode()).hexdigest()[:12]

_TEMPLATE_MIB = 4096  # room for the default limits on memory and disk
_SECONDS_TO_ANSWER = 15
_NOT_FOUND = 404


class Vm(Pipe):
    """Starts `script` as root in a new VM, which is killed on leaving, and `seconds` from its start."""

    _chunk_bytes = 512 * 1024  # each is a request

    def __init__(
        self, key: str, template: str | None, rules: SandboxNetworkOpts, script: str, seconds: int
    ) -> None:
        self.doing = "waiting for a VM from E2B"
        self.settled = threading.Event()  # the script runs, or never will
        self._key = key
        # In debug mode the SDK starts no VM, and sends its commands to a port on this machine.
        self._api = ApiParams(api_key=key, debug=False)
        self._template, self._rules, self._script, self._seconds = template, rules, script, seconds
        self._sandbox: Sandbox | None = None
        self._failure: str | None = None
        self._output: Queue[bytes] = Queue(16)
        self._closing = threading.Event()
        self._serving = threading.Thread(target=self._attempt, args=[self._serve], daemon=True)

    def __enter__(self) -> Self:
        self._serving.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._kill()
        self._serving.join(5 * TICK_SECONDS)  # a VM that is on its way is killed when it comes

    def _write(self, data: bytes) -> int:
        if self._closing.is_set() or not self._attempt(lambda: self._command.send_stdin(data)):
            raise BrokenPipeError
        return len(data)

    def receive(self, seconds: float) -> bytes | None:
        try:
            return self._output.get(timeout=seconds)
        except Empty:
            return b"" if self._failure else None

    def last_words(self) -> str:
        words = "\n".join(filter(None, (as_text(self.stderr_tail), self._failure)))
        return words.replace(self._key, "REDACTED") or "the supervisor ended"

    def _attempt(self, work: Callable[[], object]) -> bool:
        try:
            work()
        except Exception as error:  # the SDK's errors have no common base, nor do its transport's
            self._failure = self._failure or _in_words(error)
            self.settled.set()
            return False
        return True

    def _serve(self) -> None:
        self._sandbox = self._create()
        if self._closing.is_set():
            self._kill()
            return
        threading.Thread(target=self._renew, daemon=True).start()
        self._command = self._sandbox.commands.run(
            self._script,
            shell=["/bin/sh", "-c"],
            user="root",
            stdin=True,
            background=True,
            timeout=0,
            retain_output=False,
        )
        self.settled.set()
        self._command.wait(
            on_stdout=lambda text: self._pass_on(text.encode()),
            on_stderr=lambda text: self.add_stderr(text.encode()),
        )
        self._pass_on(b"")

    def _create(self) -> Sandbox:
        try:
            return self._create_from(self._template or TEMPLATE)
        except SandboxException as error:
            if self._template or error.status_code != _NOT_FOUND:
                raise
        # E2B's own template has neither bubblewrap nor strace.
        self.doing = "building the box's template in your E2B account, once; this takes a few minutes"
        recipe = Template().from_debian_image(SUITE).apt_install(list(PACKAGES), no_install_recommends=True)
        Template.build(
            recipe.run_cmd(list(ADJUSTMENTS), user="root"), TEMPLATE, memory_mb=_TEMPLATE_MIB, **self._api
        )
        return self._create_from(TEMPLATE)

    def _create_from(self, template: str) -> Sandbox:
        return Sandbox.create(
            template,
            timeout=LEASE_SECONDS,
            lifecycle={"on_timeout": "kill"},
            network=self._rules,
            metadata={"shellguard": "box"},
            idempotency_key=secrets.token_hex(16),  # the SDK retries, which must not start two
            **self._api,
        )

    def _renew(self) -> None:
        assert self._sandbox
        end = time.monotonic() + self._seconds
        while not self._closing.wait(RENEWAL_SECONDS) and (left := int(end - time.monotonic())) > 0:
            with suppress(Exception):  # the lease outlasts a few failures, and after those reading will tell
                self._sandbox.set_timeout(min(LEASE_SECONDS, left), request_timeout=_SECONDS_TO_ANSWER)

    def _kill(self) -> None:
        if self._sandbox:
            with suppress(Exception):  # then the lease runs out
                self._sandbox.kill(request_timeout=_SECONDS_TO_ANSWER)

    def _pass_on(self, output: bytes) -> None:
        while not self._closing.is_set():
            with suppress(Full):
                return self._output.put(output, timeout=0.1)
        raise StopIteration  # the SDK's way to stop waiting


def _in_words(error: Exception) -> str:
    if isinstance(error, CommandExitException):
        return f"the supervisor exited with {error.exit_code}"
    if isinstance(error, BuildException):
        return f"the template could not be built: {error}"
    if type(error).__module__.startswith("e2b"):
        return f"E2B says: {error}"
    return f"the connection to E2B failed: {str(error) or type(error).__name__}"
