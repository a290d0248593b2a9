"""These pastes are only analysed."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.guard.scripts.support import plan_of

URL = "https://get.example.com/i.sh"


def plan(text, shell="bash", **options):
    return plan_of(text.replace("URL", URL), shell, **options)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("curl $ADDRESS | sh", "only worked out"),
        ("V=1; curl https://get.example.com/$V/i.sh | sh", "only worked out"),
        ("curl https://get.example.com/$(uname).sh | sh", "only worked out"),
        ("curl $OPTIONS URL | sh", "only worked out"),
        ("curl https://get.example.com/{a,b}.sh | sh", "only worked out"),
        ("curl 'https://get.example.com/[1-3].sh' | sh", "different ways"),
        ("curl 'https://a.example.com\\@b.example.com/' | sh", "different ways"),
        ("curl https://g\u0435t.example.com/ | sh", "different ways"),
        ('curl -o "$(mktemp)" URL -o x URL; sh x', "exactly one address"),
        ('f=$(mktemp); wget -c URL -O "$f"; sh "$f"', "only worked out"),
        ("curl URL URL | sh", "exactly one address"),
        ("curl ftp://get.example.com/i.sh | sh", "not an HTTP"),
        ("curl https://get.example.com:99999/ | sh", "not an HTTP"),
        ("curl -X POST URL | sh", "a POST request"),
        ("curl -sd a=b URL | sh", "sends data"),
        ("wget --post-data=a -O- URL | sh", "sends data"),
        ("curl -u me:word URL | sh", "logs in"),
        ("curl --user me URL | sh", "logs in"),
        ("curl -n URL | sh", "logs in"),
        ("curl https://me:word@get.example.com/ | sh", "logs in"),
        ("curl -H 'Authorization: Bearer x' URL | sh", "logs in"),
        ("curl -H 'Host: other.example.com' URL | sh", "headers"),
        ("curl -H @headers URL | sh", "headers"),
        ("curl -i URL | sh", "curl's -i"),
        ("curl -K settings URL | sh", "curl's -K"),
        ("curl -x proxy.example.com URL | sh", "curl's -x"),
        ("curl -w 'echo more' URL | sh", "curl's -w"),
        ("curl -OJ URL; sh i.sh", "curl's -J"),
        ("curl --proto =https http://get.example.com/ | sh", "--proto"),
        ("curl -O 'URL?x=1'; sh i.sh", "name of its file"),
        ("for i in 1 2; do curl URL | sh; done", "inside a loop"),
        ("until curl URL | sh; do :; done", "inside a loop"),
        ("get() { curl URL | sh; }; get", "inside a function"),
        ("ssh host 'curl URL | sh'", "left to ssh"),
        ("ssh host curl URL | sh", "left to ssh"),
        ("sudo sh -c 'curl URL | sh'", "left to sh"),
        ("docker exec box curl URL | sh", "left to docker"),
        ("echo 'curl URL | sh' >> ~/.bashrc", "left to another program"),
        ("bash <<'END'\ncurl URL | sh\nEND", "another program runs|left to bash"),
        ("sudo -i curl URL | sh", "left to another program"),
        ("fetch -o - URL | sh", "left to fetch"),
        ("./curl URL | sh", "may not be the usual curl"),
        ('curl() { command curl -k "$@"; }; curl URL | sh', "redefines curl"),
        ("alias curl='curl -k'\ncurl URL | sh", "redefines curl"),
        ("command() { :; }; curl URL | sh", "redefines command"),
        ("https_proxy=proxy.example.com curl URL | sh", "sets https_proxy"),
        ("export HOME=/tmp; curl URL | sh", "sets HOME"),
        ('sh -c "`echo \\$x; curl URL`"', "backquotes"),
        ("curl URL | sh; echo \udcff", "not be read in full"),
    ],
)
def test_what_cannot_be_rewritten_faithfully_is_named_with_the_reason(text, reason):
    made = plan(text)
    assert made.downloads == () and made.unpinned
    assert all(any(part in each.reason for part in reason.split("|")) for each in made.unpinned), (
        made.unpinned
    )


@pytest.mark.parametrize(
    "text",
    ["function curl; command curl -k $argv; end; curl URL | sh", "alias curl 'curl -k'; curl URL | sh"],
)
def test_fish_can_redefine_curl_too(text):
    assert {each.reason for each in plan(text, "fish").unpinned} == {"the paste redefines curl"}


def test_each_download_is_judged_apart_and_one_that_is_not_run_is_left_alone():
    made = plan("curl -o notes a.example.com; curl URL | sudo bash; curl $OTHER | sh")
    [download] = made.downloads
    assert (download.transfer.request.url, download.interpreter, download.as_root) == (URL, "bash", True)
    assert [each.address for each in made.unpinned] == ["$OTHER"]


def test_a_line_that_bash_has_read_is_not_rewritten():
    read = f"curl {URL} | sh &&\n"
    made = plan(f"{read}curl b.example.com | sh", settled=len(read))
    assert [each.span.start for each in made.downloads] == [len(read)]
    assert [each.reason for each in made.unpinned] == ["the shell has already read that line"]


@pytest.mark.parametrize("options", ["", "-c", "-c -O i.sh"])
def test_wget_beside_a_file_of_that_name_would_run_the_old_one(tmp_path, monkeypatch, options):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "i.sh").touch()
    assert "already here" in plan(f"wget {options} URL && sh i.sh").unpinned[0].reason


def test_that_file_is_looked_for_where_the_paste_has_gone(home, monkeypatch):
    (home / "old").mkdir()
    (home / "old/i.sh").touch()
    monkeypatch.chdir(home)
    for folder in ("old", "~/old", home / "old"):
        assert "already here" in plan(f"cd {folder}\nwget URL\nsh i.sh").unpinned[0].reason
    assert plan("cd old; sudo wget URL; sh i.sh").unpinned
    monkeypatch.chdir(home / "old")
    assert plan("mkdir new && cd new && wget URL > i.log && sh i.sh").downloads


def test_a_hash_is_read_as_the_shell_reads_it():
    text = f"sh <(curl {URL} #more\n)"
    assert plan_of(text, "zsh").downloads
    assert not plan_of(text, "zsh", comments=False).downloads


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("curl --proto '=https' --tlsv1.2 -sSf URL | sh", {"redirects": 0, "verifies": True}),
        ("curl -Lk --max-redirs 2 -A mine URL | sh", {"redirects": 2, "verifies": False, "agent": "mine"}),
        ("wget -O- URL#part | sh", {"redirects": 10, "url": URL}),
        ("curl get.example.com | sh", {"url": "http://get.example.com"}),
        ("curl 'http://[::1]:8000/i.sh' | sh", {"url": "http://[::1]:8000/i.sh"}),
    ],
)
def test_the_request_is_the_pastes_own(text, expected):
    request = plan(text).downloads[0].transfer.request
    assert {name: getattr(request, name) for name in expected} == expected


PIECES = "curl wget URL URL -o -O -qO- - -H -- sh sudo | | ; && $( <( ) ` \" ' \\ > f $x x= ~ \n".split(" ")


@settings(deadline=None, database=None, max_examples=200)
@given(
    st.lists(st.sampled_from(PIECES), max_size=8), st.integers(0, 8), st.sampled_from(["bash", "zsh", "fish"])
)
def test_only_a_whole_curl_or_wget_command_is_ever_replaced(pieces, cut, shell):
    made = plan(" ".join([*pieces[:cut], "curl URL", *pieces[cut:], "| sh"]), shell)
    end = 0
    for download in made.downloads:
        assert download.span.start >= end
        replaced, end = made.paste.text[slice(*download.span)], download.span.end
        assert replaced.startswith(("curl", "wget"))
