"""A saved copy stands in only for a request whose every option is understood."""

import shlex

import pytest

from shellguard.guard.scripts.request import Argument, CannotPin, read_transfer

URL = "https://get.example.com/i.sh"


def transfer(text):
    program, *words = shlex.split(text.replace("URL", URL))
    return read_transfer(program, [Argument(word) for word in words])


@pytest.mark.parametrize(
    "text",
    [
        "curl -fsSLo i.sh URL",
        "curl URL -oi.sh --retry 3",
        "curl --url URL --output i.sh -H 'X-Channel: a=b'",
        "wget -nv -qOi.sh URL",
        "wget URL --output-document=i.sh --tries 3",
    ],
)
def test_each_spelling_names_the_same_address_and_file(text):
    read = transfer(text)
    assert (read.request.url, read.target.value) == (URL, "i.sh")


def test_a_target_that_the_shell_works_out_keeps_its_spelling():
    target = Argument(None, '"$file"')
    assert read_transfer("curl", [Argument("-o"), target, Argument(URL)]).target == target


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("curl --include URL", "curl's --include does"),
        ("curl -sSi URL", "curl's -i does"),
        ("curl --brand-new URL", "curl's --brand-new does"),
        ("curl -L --no-location URL", "curl's --no-location does"),
        ("curl --insecure=false URL", "curl's --insecure does"),
        ("curl --silen URL", "curl's --silen does"),
        ("wget --output-doc - URL", "wget's --output-doc does"),
        ("wget -qnc URL", "wget's -n does"),
        ("curl -o=i.sh URL", "curl's -o= does"),
        ("curl -- URL", "curl's -- does"),
        ("curl - URL", "curl's - does"),
        (f"curl -{'s' * 80}i URL", "a copy cannot do"),
        ("curl URL -o", "curl's -o has no value"),
    ],
)
def test_no_option_is_passed_over(text, reason):
    with pytest.raises(CannotPin, match=reason):
        transfer(text)
