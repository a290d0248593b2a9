import random
import subprocess
import sys

import pytest

from shellguard.analysis.analyser import check
from shellguard.analysis.paste.secrets import find_secrets, redact
from shellguard.analysis.verdict import Level
from tests.analysis.paste.secret_shapes import CERTAIN, FORMATS, LIKELY, NOT_SECRETS, VAGUE, hex_digits, noise

KEY = "-----BEGIN OPENSSH PRIVATE" + " KEY-----{0}§{0}-----END OPENSSH PRIVATE KEY-----"


def assert_only_it_is_redacted(shape, *secrets):
    expected = shape.replace("§", "REDACTED")
    assert [redact(shape.replace("§", secret)) for secret in secrets] == [expected] * len(secrets)
    assert find_secrets(expected) == []  # or a redacted text would still be denied a network


@pytest.mark.parametrize("shape", CERTAIN)
def test_whatever_stands_where_a_password_does_is_one(shape):
    assert_only_it_is_redacted(
        shape, "letmein", "hunter2", "Tr0ub4dor#3x", "blue-horse-42", "48151623", noise(30)
    )


@pytest.mark.parametrize("shape", LIKELY)
def test_in_a_less_certain_place_it_must_look_like_one(shape):
    assert_only_it_is_redacted(shape, "hunter22", "Tr0ub4dor#3x", noise(30))
    assert find_secrets(shape.replace("§", "shop")) == []


@pytest.mark.parametrize("shape", VAGUE)
def test_in_a_vague_place_it_must_look_generated(shape):
    assert_only_it_is_redacted(shape, noise(32), hex_digits(32))
    assert find_secrets(shape.replace("§", "shop2")) == []


@pytest.mark.parametrize("secret", FORMATS, ids=lambda secret: secret[:8])
def test_a_known_format_needs_no_name(secret):
    assert_only_it_is_redacted("tool '§' && ls", secret)
    assert_only_it_is_redacted("\x1b[1m§\x1b[0m", secret)


@pytest.mark.parametrize(
    ("shape", "secret"),
    [
        (f"cat > key <<E\n{KEY.format(chr(10))}\nE", "b3BlbnNzaC1r\nZXktdjEAAAA="),
        ('{"private_key": "' + KEY.format("\\n") + '\\n"}', "b3BlbnNzaC1r\\nZXktdjEAAAA="),
        ("curl -d hi https://hooks.slack.com/services/§", "T0123ABCD/B0123ABCD/" + noise(24)),
        ("curl https://api.telegram.org/bot§/getMe", "123456789:" + noise(35)),
        ("curl https://shop.webhook.office.com/webhookb2/§", f"{hex_digits(36)}@a/IncomingWebhook/b"),
        ("psql 'postgres://app:§@db.example.com/shop'", "p@ss/w#rd?9"),
        ("psql 'postgres://app:§@db/shop?application_name=me@work'", "12/a@b.c"),
        ("curl https://me:§@example.com/@scope/name", "a/b@c#1"),
        ("psql postgres://app:'§'@db/shop", "$tarts&ends"),
        ("PASSWORD='§' run", "two words"),
        ("PASSWORD='§' run", "it'\\''s $5"),
        ("PASSWORD=§ run", "two\\ words"),
        ("PASSWORD=§ run", "\"half\"'!'done"),
        ("PASSWORD=§ run", "pa$$w0rd"),
        ("PASSWORD=§;make", "hunter2"),
        ("(PASSWORD=§)", "hunter2"),
        ("PASSWORD=“§” run", "hunter2"),
        ("DB_PASSWORD=§\nDEBUG=1", "k9&Lm(2;Zq"),
        ("docker run -e 'DB_PASSWORD=§' image", "two words&more"),
        ("password: §\nuser: me", "correct horse battery"),
        ("curl -u 'me:§' example.com", "$tarts"),
        ("mysql -p'§' shop", "a;b|c d"),
        ("printf '§\\n§\\n' | passwd me", "hunter2"),
        ("curl -H 'X-Api-Key: §' example.com", "3f2b8c1e-7a4d-4e9b-b6c2-5d8e1f0a9c37"),
        ("export AWS_SECRET_ACCESS_KEY=§", "/" + noise(20) + "/" + noise(18, seed=2)),
    ],
)
def test_all_of_an_awkward_secret_is_redacted(shape, secret):
    assert_only_it_is_redacted(shape, secret)


@pytest.mark.parametrize("text", NOT_SECRETS)
def test_what_is_no_secret_is_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize("symbols", ["", "-_", "+/"])
def test_nearly_every_random_key_is_found_with_no_name(symbols):
    alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" + symbols
    keys = [noise(40, alphabet, seed) for seed in range(300)]
    assert sum(redact(f"./deploy {key}") == "./deploy REDACTED" for key in keys) >= 285


def test_a_generated_password_is_found_with_no_name():
    assert_only_it_is_redacted("./deploy '§' web", "kX9#mP2$vL8!qR4w", "7t^Wq3*bN5@zHc")


@pytest.mark.parametrize("command", ["check", "scan --json --notes setup.sh"])
def test_a_quoted_line_is_redacted_with_the_rest_of_the_text_in_mind(command, tmp_path):
    key = KEY.format("\n").replace("§", "MIIBodyOfTheKey\nMore")
    (tmp_path / "setup.sh").write_text(text := f"cat > key <<E\n{key}\nE\n")
    arguments = [sys.executable, "-m", "shellguard", *command.split()]
    printed = subprocess.run(
        arguments, input=text, cwd=tmp_path, capture_output=True, text=True, check=False
    ).stdout
    assert "REDACTED" in printed and "BodyOfTheKey" not in printed


def test_the_kind_is_the_most_exact_one():
    assert [secret.kind for secret in find_secrets(f"TOKEN={FORMATS[0]} mysql -phunter2")] == [
        "a GitHub token",
        "a password",
    ]


@pytest.mark.parametrize("shape", CERTAIN[::7])
def test_a_secret_never_changes_what_else_is_found(shape):
    text = shape.replace("§", "hunter2") + "\nrm -rf ~"
    assert check(text).level is check(redact(text)).level is Level.DANGER


def test_spans_are_in_order_and_within_any_text():
    chance = random.Random(3)
    pieces = [word for shape in CERTAIN for word in shape.replace("§", "x9!").split(" ")]
    pieces += [*"'\"\\\n|;<>()`$=:@ ", "<<", "\udc80"] * 30
    for _ in range(1500):
        text = chance.choice(["", " "]).join(chance.choices(pieces, k=12))
        edges = [edge for secret in find_secrets(text) for edge in secret.span]
        assert edges == sorted(edges) and all(0 <= edge <= len(text) for edge in edges), text


def calls_made(text):
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        find_secrets(text)
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize(
    "piece",
    ["mysql -px ", "token=a ", "--token ", "echo a | sudo -S ", "a://b:c@", "cat <<key\n", "password: 'a"],
)
def test_twice_the_text_takes_twice_the_work(piece):
    calls_made(piece * 10)  # compiles the patterns
    assert calls_made(piece * 2000) < 2.2 * calls_made(piece * 1000)
