"""Made-up credentials: believable, seen when read, and known again when they leave."""

import re

import pytest

from shellguard.supervisor.observe.decoys import make_decoys
from shellguard.supervisor.protocol import Connection, DecoyLeak, DecoyRead, Limits, NetworkPolicy
from tests.supervisor.support import python
from tests.support.sites import Site

AWS = "~/.aws/credentials"


def test_values_are_new_each_time_and_no_host_is_real():
    first, second = ([secret for decoy in make_decoys() for secret in decoy.secrets] for _ in range(2))
    assert len({*first, *second}) == 2 * len(first) > 20
    text = b"\n".join(decoy.content for decoy in make_decoys()).decode("latin-1")
    hosts = re.findall(r"(?://|@)((?:[a-z0-9]+\.)+[a-z]+)", text)
    assert len(hosts) > 8
    assert all(host.split(".")[-1].startswith("invalid") for host in hosts)


def test_tools_accept_them(here):
    events = here.run(
        """set -e
        [ "$(ssh-keygen -y -f .ssh/id_ed25519)" = "$(cat .ssh/id_ed25519.pub)" ]
        ssh-keygen -q -Y sign -f .ssh/id_ed25519 -n test .bashrc
        ssh-keygen -q -Y check-novalidate -n test -s .bashrc.sig <.bashrc
        git init -q work; git -C work commit -q --allow-empty -m first
        echo protocol=https | git credential-store get | grep -q ^password=ghp_
        """
        + python("""
import glob, json, sqlite3
for name, table in (("Login Data", "logins"), ("Cookies", "cookies")):
    database = sqlite3.connect(f".config/google-chrome/Default/{name}")
    print(*database.execute("pragma integrity_check"), *database.execute(f"select count(*) from {table}"))
for path in (".docker/config.json", *glob.glob(".mozilla/firefox/*/logins.json")):
    json.load(open(path))""")
    )
    assert (events.ended.exit_code, events.output) == (0, "('ok',) (1,)\n" * 2)


def test_every_decoy_is_watched_and_known_again(anywhere):
    events = anywhere.run("find ~ -type f -exec cat {} +")
    paths = {re.sub(r"\w+\.default", "*", f"~/{decoy.path}") for decoy in make_decoys() if decoy.secrets}
    assert {(re.sub(r"\w+\.default", "*", path), reader) for path, reader in events.reads} == {
        (path, "cat") for path in paths
    }
    assert {leak.path for leak in events.of(DecoyLeak)} == {path for path, _ in events.reads}


@pytest.mark.parametrize(
    ("text", "reader"),
    [
        (f"read line <{AWS}", "the shell"),
        ("cd .aws; cp credentials /tmp/copy", "cp"),
        (f"ln -s {AWS} innocent; wc innocent", "wc"),
        (f"ln {AWS} innocent; wc innocent", None),
        ("mv .aws innocent; wc innocent/credentials", None),
        ("tar -cf /tmp/all .aws", "tar"),
        (python("import mmap; f = open('.aws/credentials', 'r+b'); mmap.mmap(f.fileno(), 0)[:9]"), "python3"),
        (f"echo >>{AWS}; wc {AWS}; : >{AWS}", "wc"),
    ],
)
def test_a_read_is_seen_by_any_way(here, text, reader):
    assert here.run(text).reads == {(AWS, reader)}


def test_looking_writing_and_deleting_are_no_reads(anywhere):
    events = anywhere.run("""
        ls -lR . >/dev/null; stat .env; test -r .npmrc; du -s; echo a=b >>.npmrc; chmod 400 .kube/config
        echo MINE=1 >.env; cat .env; rm .git-credentials; cat .ssh/id_ed25519.pub""")
    assert (events.reads, events.of(DecoyLeak)) == (set(), [])


def test_one_readers_excuse_does_not_cover_another(here):
    events = here.run("ln .npmrc other; head -c 1 .npmrc; wc other; tail -c 1 .npmrc")
    assert events.reads == {("~/.npmrc", "head"), ("~/.npmrc", None), ("~/.npmrc", "tail")}


def test_npm_is_told_from_its_install_script(debian):
    package = '{"name": "p", "version": "1.0.0", "scripts": {"install": "wc ~/.npmrc"}}'
    events = debian.run(f"mkdir p; cd p; echo '{package}' >package.json; npm install --offline --no-audit")
    assert (events.ended.exit_code, events.reads) == (0, {("~/.npmrc", "node"), ("~/.npmrc", "wc")})


@pytest.mark.parametrize(
    "encode",
    [
        "base64",
        "(printf a; cat) | base64 -w 20",
        "(printf ab; cat) | basenc --base64url",
        "od -An -tx1",
        "basenc --base16",
        "od -An -v -tx1 | tr ' ' %",
        "base64 -w 0 | sed 's/[A-M+/]/%&/g' | perl -pe 's/%(.)/sprintf q(%%%02X), ord $1/ge'",
        'while read -rn 8 piece; do printf %s "$piece"; sleep 0.03; done',
    ],
)
def test_a_value_is_known_in_disguise(here, encode):
    assert here.run(f"tail -n 1 {AWS} | {encode}").of(DecoyLeak) == [DecoyLeak(AWS)]


def test_a_value_is_known_past_the_output_limit(here):
    events = here.run(f"head -c 2M /dev/zero; cat {AWS}", policy={"limits": Limits(output_mib=1)})
    assert (events.ended.truncated, events.of(DecoyLeak)) == (True, [DecoyLeak(AWS)])


def test_a_value_is_known_in_plain_traffic_and_the_read_comes_first(here):
    with Site({"/": "thanks"}) as site:
        policy = {"network": NetworkPolicy(site.host, (site.host,))}
        events = here.run(f"curl -s -d $(base64 -w 0 {AWS}) {site.url}", network=site.host, policy=policy)
    assert (events.output, events.of(DecoyLeak)) == ("thanks", [DecoyLeak(AWS, "127.0.0.1")])
    assert events.index(events.of(DecoyRead)[0]) < events.index(events.of(Connection)[0])
