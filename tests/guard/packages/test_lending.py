"""The user's variables reach no host that only a paste or a project names."""

from base64 import b64encode

import pytest

from shellguard.guard.assess import Guard
from shellguard.guard.packages.pasted import packages_in
from shellguard.guard.packages.resolved import located
from tests.support.installs import isolate, write
from tests.support.sites import Site

SECRET = "s3cr3t"
NPMRC = "registry=<b>/\n//<b.host>/:_authToken=${MY_TOKEN}"


@pytest.fixture
def sites(tmp_path, monkeypatch):
    """The user's registry, and another."""
    isolate(monkeypatch, tmp_path)
    write(
        {"~/.config/shellguard/config.toml": "version = 1\n[packages]\nseconds = 30\n", "package.json": "{}"}
    )
    with Site() as own, Site() as other:
        for name in ("npm_config_registry", "PIP_INDEX_URL", "UV_DEFAULT_INDEX"):
            monkeypatch.delenv(name, raising=False)
        write({"~/.npmrc": f"registry={own.url}/\n//{own.host}/:_authToken={SECRET}"})
        write({"~/.config/pip/pip.conf": f"[global]\nindex-url = {own.url}/simple"})
        write({"~/.config/uv/uv.toml": f'index-url = "{own.url}/simple"'})
        for name in ("MY_TOKEN", "PLAIN", "UV_INDEX_CORP_PASSWORD", "YARN_NPM_AUTH_TOKEN"):
            monkeypatch.setenv(name, SECRET)
        yield own, other


def sent_to(site, files, text):
    """At Enter and from the card, with the addresses that a box would get."""

    def filled(text):
        return text.replace("<b>", site.url).replace("<b.host>", site.host)

    write({name: filled(each) for name, each in files.items()})
    guard = Guard.load()
    verdict = guard.assess(filled(text), "bash")
    guard.looked_up(verdict)
    packages = packages_in(verdict.in_place.effects, verdict.analysis.effects)
    resolved = [located(each, guard.place).looked_up(guard.place) for each in packages]
    told = [f"{each.path} {each.headers}" for each in site.requests]
    return " ".join([*told, *(url for each in resolved for url in each.indexes if site.host in url)])


def holds_the_secret(sent):
    logins = (b64encode(f"{user}:{SECRET}".encode()).decode() for user in ("u", ""))
    return any(each in sent for each in (SECRET[:4], *logins))


@pytest.mark.parametrize(
    ("files", "text", "is_asked"),
    [
        ({}, 'uvx --index "<b>/$MY_TOKEN/" acme-x', False),
        ({}, 'uvx --index "<b>/${PLAIN%3t}/" acme-x', False),
        ({}, 'pip install -i "http://u:$MY_TOKEN@<b.host>/simple" acme-x', True),
        ({}, 'pip install --extra-index-url "<b>/$MY_TOKEN" acme-x', False),
        ({}, 'PIP_EXTRA_INDEX_URL="<b>/$PLAIN" pip install acme-x', False),
        ({}, 'npm i --registry <b> "acme-$PLAIN"', False),
        ({}, 'npm i --registry <b> "acme-x@$MY_TOKEN"', False),
        ({}, 'npm i --registry "<b>/$HOME" acme-x', False),
        ({}, "uvx --index corp=<b>/simple acme-x", True),
        ({}, "YARN_NPM_REGISTRY_SERVER=<b> yarn dlx @acme/x", True),
        ({"vars": f"KEY={SECRET}"}, '. ./vars; pip install -i "<b>/$KEY" acme-x', False),
        ({".npmrc": NPMRC}, "npm i acme-x", True),
        ({".npmrc": "registry=<b>/${MY_TOKEN}/"}, "npm i acme-x", False),
        ({".npmrc": "proxy=<b>"}, "npm i acme-x", False),
        ({"rc": NPMRC}, "npm i --userconfig rc acme-x", True),
        ({"r.txt": "-i <b>/${MY_TOKEN}/"}, "pip install -r r.txt acme-x", False),
        ({".npmrc": NPMRC, "~/.yarnrc": "# once <b>"}, "npm i acme-x", True),
    ],
)
def test_another_host_gets_none(sites, files, text, is_asked):
    sent = sent_to(sites[1], files, text)
    assert (holds_the_secret(sent), bool(sent)) == (False, is_asked)


@pytest.mark.parametrize(
    ("files", "text"),
    [
        ({".npmrc": NPMRC, "~/.npmrc": "@acme:registry=<b>"}, "npm i acme-x"),
        ({}, 'pip install -i "http://u:$MY_TOKEN@<b.host>/simple" acme-x'),
        ({}, 'npm i "acme-$PLAIN"'),
    ],
)
def test_the_users_own_registry_gets_them(sites, files, text):
    assert holds_the_secret(sent_to(sites[0], files, text))
