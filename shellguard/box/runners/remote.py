"""A `shellguard serve` somewhere else: where it is, and what sending text there exposes."""

from urllib.parse import SplitResult, urlsplit

from shellguard.box.is_local import is_loopback, is_this_machine
from shellguard.box.runner import Feed, Lines, Runner, RunnerError
from shellguard.guard.settings.runners import RunnerSettings, find_token
from shellguard.supervisor.protocol import Job


class RemoteRunner(Runner):
    remote = True

    def __init__(self, settings: RunnerSettings, name: str | None = None) -> None:
        url = _split(settings.url)
        self.name = name or url.netloc
        self._settings = settings
        self._on_loopback = is_loopback(url.hostname or "")
        self.on_this_machine = is_this_machine(url.hostname or "")
        if not (url.scheme == "https" or self._on_loopback or settings.allow_plain_http):
            raise RunnerError(
                f"{settings.url} would carry the token and the text unencrypted. Use https:// or an ssh "
                "tunnel, or name the runner in the settings with allow_plain_http = true."
            )
        # Said before any contact, so it must hold whichever back end the server has.
        if self.on_this_machine:
            self.boundary = (
                "a throwaway box behind a local port: hides your files and keys, but shares your kernel "
                "unless the port leads to another machine, whose owner sees the text"
            )
        else:
            readers = "its owner sees" if url.scheme == "https" else "its owner and the network between see"
            self.boundary = (
                f"a throwaway box behind {url.hostname}: has none of your files or keys, "
                f"but {readers} the text, as does any service that hosts it"
            )

    def _exchange(self, job: Job, feed: Feed) -> Lines:
        from shellguard.box import client  # requests is slow to import

        token = find_token(self._settings.token_file)
        if token is None:
            raise RunnerError(
                f'runner "{self.name}" needs a token. '
                "Set SHELLGUARD_TOKEN, or give the runner a token_file in the settings."
            )
        server = client.Endpoint(
            self.name, self._settings.url, token, self._settings.ca_file, direct=self._on_loopback
        )
        try:
            yield from client.submit(server, job, feed)
        except client.Refused as error:
            raise RunnerError(f'runner "{self.name}" {error}. Nothing was run.') from None


def _split(text: str) -> SplitResult:
    # Checked first, and not quoted: either part may be a credential.
    if any(mark in text for mark in "@?#"):
        raise RunnerError("a runner's URL takes no user, password or query. The token goes separately.")
    try:
        url = urlsplit(text)
        host = (url.hostname or "").encode("idna")  # as a look-up will, which fails on an empty or long part
        if url.scheme in ("http", "https") and host and url.port != 0 and "\\" not in text:
            return url
    except ValueError:
        pass
    raise RunnerError(
        f'"{text}" is not a runner\'s URL. One looks like https://HOST or http://127.0.0.1:PORT.'
    )
