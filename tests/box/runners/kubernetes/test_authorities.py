"""A cluster's certificate is checked as kubectl checks it, whatever Python's defaults are."""

import json
import ssl
import subprocess
import threading
from contextlib import contextmanager

import pytest
import urllib3.connection
import urllib3.util.ssl_

from shellguard.box.runner import RunnerError
from shellguard.box.runners.kubernetes import api, create
from shellguard.guard.settings.runners import RunnerSettings
from shellguard.supervisor.protocol import Job, Output, Policy
from tests.box.runners.kubernetes.stand_in import StandIn, kubeconfig


@pytest.fixture(autouse=True)
def strict_by_default(monkeypatch):
    """As from Python 3.13 on."""

    def create_context(**options):
        context = urllib3.util.ssl_.create_urllib3_context(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    for module in (urllib3.connection, api):
        monkeypatch.setattr(module, "create_urllib3_context", create_context, raising=False)


def issue(folder, name, extension, signer=None):
    """With no key identifiers, like those of older managed clusters."""
    command = "openssl req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes".split()
    extensions = (extension, "subjectKeyIdentifier=none", "authorityKeyIdentifier=none")
    command += ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
    command += [word for each in extensions for word in ("-addext", each)]
    command += ["-CA", f"{signer}.pem", "-CAkey", f"{signer}.key"] if signer else []
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@contextmanager
def cluster(folder, *, trusted="authority", address="127.0.0.1"):
    for name in ("authority", "other"):
        issue(folder, name, "basicConstraints=critical,CA:TRUE")
    issue(folder, "server", f"subjectAltName=IP:{address}", signer="authority")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    with StandIn() as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        config = json.loads(kubeconfig(server.url.replace("http:", "https:")))
        config["clusters"][0]["cluster"]["certificate-authority"] = str(folder / f"{trusted}.pem")
        (folder / "kubeconfig").write_text(json.dumps(config))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield create("old", RunnerSettings(kind="kubernetes", kubeconfig=folder / "kubeconfig"), Policy())
        finally:
            server.shutdown()


def test_an_older_authority_is_accepted(tmp_path):
    with cluster(tmp_path) as runner:
        assert Output("true") in list(runner.run(Job("true")))


@pytest.mark.parametrize("fault", [{"trusted": "other"}, {"address": "127.0.0.2"}])
def test_another_authority_or_address_is_still_refused(tmp_path, fault):
    with cluster(tmp_path, **fault) as runner, pytest.raises(RunnerError, match="certificate verify failed"):
        list(runner.run(Job("true")))
