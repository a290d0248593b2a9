"""A `Transport` that takes whatever way the machine's proxy settings name, which may be none."""

import io
from pathlib import Path

import requests

from shellguard.box.transport import CHUNK_BYTES, Answer, ConnectTimeout, Patience, ProxyFailed, authorities


class Proxied:
    def __init__(self, url: str, ca_file: Path | None, patience: Patience) -> None:
        self._url, self._ca_file, self._patience = url.rstrip("/"), ca_file, patience
        self._session = requests.Session()
        self._response: requests.Response | None = None

    def post(self, route: str, body: io.BytesIO, headers: dict[str, str]) -> Answer:
        self._drop_response()
        try:
            response = self._response = self._session.post(
                self._url + route,
                data=body,
                headers=headers,
                auth=lambda request: request,  # or an entry in ~/.netrc would replace our token
                verify=authorities(self._ca_file),
                timeout=self._patience,
                allow_redirects=False,
                stream=True,
            )
        except requests.ConnectTimeout as error:
            raise ConnectTimeout from error
        except requests.exceptions.ProxyError as error:
            raise ProxyFailed from error
        return Answer(response.status_code, response.headers.get, response.iter_content(CHUNK_BYTES))

    def close(self) -> None:
        self._drop_response()
        self._session.close()

    def _drop_response(self) -> None:
        if self._response is not None:
            self._response.close()
