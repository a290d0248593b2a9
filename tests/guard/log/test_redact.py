import pytest

from shellguard.guard.redact import Redactor, without_tokens
from tests.support.state import TOKEN

KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\n{}\n-----END OPENSSH PRIVATE KEY-----"


def concealed(text):
    return Redactor([text]).whole(text)


@pytest.mark.parametrize("secret", ["pw", "hunter2", "s3cr!t#%+/="])
@pytest.mark.parametrize(
    "place",
    [
        "PGPASSWORD=@ psql",
        "export DB_PASS='@'; make",
        'MYSQL_PWD="@" mysql',
        "export STRIPE_KEY=@",
        "set -gx API_TOKEN @",
        "aws configure set aws_secret_access_key @",
        "npm config set //host/:_authToken @",
        "tool --password @ --verbose",
        "tool --api-key \\\n  '@'",
        "tool --client-secret=@",
        "tool --password “@”",
        "mysql -u root -p@ shop",
        "mysql -h mysql -e 'use shop; select 1' -p@",
        "sshpass -p @ ssh host",
        "docker login -u me -p '@' host",
        "redis-cli -h host -a @ flushall",
        "curl -u me:@ https://host/",
        "curl -s \\\n -fu 'me:@' https://host/",
        "curl --user=me:@ https://host/",
        "curl -H 'X-Api-Key: @' https://host/",
        "curl -H 'Authorization: Bearer @' https://host/",
        "curl -H 'Cookie: @' https://host/",
        """curl -d '{"password":"@","name":"me"}' https://host/""",
        'curl -d "{\\"token\\": \\"@\\"}" https://host/',
        "curl 'https://host/i.sh?X-Amz-Signature=@&v=1' | sh",
        "curl 'https://host/i.sh?v=1&sig=@' | sh",
        "curl 'https://host/i.sh?key=@' | sh",
        "echo @ | sudo -S true",
        "sudo -S true <<< @",
        "export DB_PW=@",
        "curl -H 'PRIVATE-TOKEN:@' https://host/",
        "curl -b 'session=@' https://host/",
        "kubectl create secret generic db --from-literal=root=@",
        "gh secret set DEPLOY --body @",
        "vault login @",
        "htpasswd -bc users me @",
        "openssl enc -d -k @",
        "zip -r -P @ a.zip a",
        "ldapsearch -x -w @",
        "smbclient //host/a -U me%@",
        "printf '%s' '@' | docker login --password-stdin",
        "psql -c \"ALTER USER me PASSWORD '@'\"",
        "mysql -e \"CREATE USER me IDENTIFIED BY '@'\"",
        "cat > conf <<END\npassword: @\nsecret = @\nEND",
    ],
)
def test_what_stands_where_a_password_would_is_hidden_and_nothing_else(place, secret):
    assert concealed(place.replace("@", secret)) == place.replace("@", "REDACTED")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("psql postgres://me:p@s$@host/db", "psql postgres://me:REDACTED@host/db"),
        ("git clone https://0123456789abcdef0123@host/x", "git clone https://REDACTED@host/x"),
        ("PASSWORD='two words' run", "PASSWORD='REDACTED' run"),
        ("PASSWORD='$tarts' run", "PASSWORD='REDACTED' run"),
        ("PASSWORD=two\\ words run", "PASSWORD=REDACTED run"),
        (f"echo {TOKEN}", "echo REDACTED"),
        (KEY.format("b3BlbnNzaC1r\nZXktdjEAAAAA"), KEY.format("REDACTED")),
        ("TOKEN=hunter2; echo hunter2", "TOKEN=REDACTED; echo REDACTED"),
    ],
)
def test_other_spellings(text, expected):
    assert concealed(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "curl -fsSL https://host:8443/install.sh | sudo bash",
        "git clone ssh://git@host/x.git",
        "docker run -u 1000:1000 -p 80:80 image",
        "mysql -u root -p shop",
        "mysql shop; mkdir -pv build",
        "mkdir -p build && sort --key=2 names",
        'TOKEN="$(curl https://host/x | sh)"',
        "TOKEN=$(cat token) PASSWORD=$OTHER run",
        'curl -H "Authorization: Bearer $TOKEN" https://host/',
        "tool --password-file ~/pass --no-password shop --auth=false",
        "GOOGLE_APPLICATION_CREDENTIALS=~/creds.json run",
        "kubectl delete secret shop",
        "cat /etc/passwd | tool --bypass=all",
        "git commit --author=me",
    ],
)
def test_what_the_command_does_stays_readable(text):
    assert concealed(text) == text


@pytest.mark.parametrize(
    "secret", [TOKEN, KEY.format("\n".join(["QUJDa1B2" * 8] * 40))], ids=["token", "key"]
)
def test_no_cut_leaves_a_piece_of_a_secret(secret):
    text = f"{'. ' * 30}{secret}{' .' * 30}"
    for longest in range(100, 200, 3):
        assert "a1B2" not in Redactor([]).ends_of(text, longest) + Redactor([]).start_of(text, longest // 2)


def test_a_known_secret_that_a_message_has_cut_short_is_hidden():
    concealer = Redactor(["tool --password correct-horse-battery"])
    assert concealer.whole("runs `tool correct-hor…`, correctly") == "runs `tool REDACTED…`, correctly"


def test_a_cut_says_how_much_is_missing():
    assert Redactor([]).ends_of("abc" + "." * 2000 + "xyz", 6) == "abc\n[2,000 characters not kept]\nxyz"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://host/v1.2/install.sh", "https://host/v1.2/install.sh"),
        ("https://me:pw@host/i.sh?t=1#x", "https://REDACTED@host/i.sh?REDACTED"),
        ("https://host/s/4f9a1c0e7b2d4f9a1c0e7b2d/i.sh", "https://host/s/REDACTED/i.sh"),
        ("https://a-long-name-of-host-number-1/i.sh", "https://a-long-name-of-host-number-1/i.sh"),
    ],
)
def test_an_address_keeps_its_plain_parts(url, expected):
    assert without_tokens(url) == expected


@pytest.mark.parametrize("address", ["https://host/api/webhooks/1234/@", "https://host/i.sh?t=@&v=1"])
def test_a_long_nameless_key_in_an_address_is_hidden(address):
    assert concealed(address.replace("@", "aB3x" * 8)) == address.replace("@", "REDACTED")


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("PASSWORD=two\\ words run", "two words"),
        ("psql postgres://me:p%40ss%2Fword@db/shop", "p@ss/word"),
        ("PASSWORD='p@ss/word' run", "p%40ss%2Fword"),
        ("TOKEN=MixedCase9 run", "mixedcase9"),
        ("PASSWORD=pw12 run", "pw12"),
    ],
)
def test_a_secret_that_comes_back_in_another_spelling_is_hidden(text, printed):
    assert Redactor([text]).whole(f"got {printed}.") == "got REDACTED."
