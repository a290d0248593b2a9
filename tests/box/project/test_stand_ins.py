import json
import os
import subprocess

import pytest

from tests.box.project.packed import (
    KEY,
    KEY_LINE,
    SECRET,
    TOKEN,
    commit,
    git,
    holding,
    in_a_box,
    make,
    source_of,
)

both_ways = pytest.mark.parametrize("whole", [True, False], ids=["copy", "overlay"])
VARIABLE = f"ANYTHING={SECRET}\n"
SECRET_FILES = {
    **dict.fromkeys(
        ".env .env.local a/b/c/.env.production prod.env .env~ .env.bak #.env# .ENV .env.local.1 .dev.vars"
        " .envrc docker.env.local dist/.env .next/standalone/.env".split(),
        VARIABLE,
    ),
    **dict.fromkeys(
        "config/master.key config/credentials/production.key .pgpass keys/id_rsa id_ed25519.old a.p12 a.jks"
        " secrets/db.txt .ssh/work config/secrets.yml .vault-token master.key~"
        " .streamlit/secrets.toml".split(),
        SECRET,
    ),
    **dict.fromkeys("server.pem deploy_key backup.txt notes.md".split(), KEY),
    ".env.swp": f"b0VIM\0\0{VARIABLE}",
    ".id_rsa.swp": f"b0VIM\0\0{SECRET}",
    "utf16/.env": VARIABLE.encode("utf-16"),
    ".npmrc": f"//r.example.com/:_authToken={SECRET}\n",
    ".yarnrc.yml": f"npmAuthToken: {SECRET}\n",
    ".pypirc": f"[pypi]\nusername = me\npassword = {SECRET}\n",
    ".netrc": f"machine example.com login me password {SECRET}\n",
    ".git-credentials": f"https://me:{SECRET}@example.com\n",
    ".aws/credentials": f"[default]\naws_secret_access_key = {SECRET}\n",
    ".docker/config.json": json.dumps({"auths": {"r.example.com": {"auth": KEY_LINE}}}),
    "cluster.yaml": f"users:\n- user:\n    client-key-data: {KEY_LINE}\n",
    "kubeconfig": f"users:\n- user:\n    token: {SECRET}\n",
    "shop-1a2b3c.json": json.dumps({"type": "service_account", "private_key": KEY, "id": SECRET}),
    "client_secret_1.json": json.dumps({"web": {"client_secret": SECRET}}),
    "terraform.tfstate.backup": json.dumps({"outputs": [{"value": SECRET}]}),
    ".terraform/terraform.tfstate": json.dumps({"backend": SECRET}),
    "prod.tfvars": f'db_pass = "{SECRET}"\n',
    "config/database.yml": f"production:\n  adapter: postgresql\n  password: {SECRET}\n",
    "wp-config.php": f"<?php define('DB_PASSWORD', '{SECRET}');\n",
    "try.py": f'print("hello")\ntoken = "{TOKEN}"\n',
    "mirror.git/config": f'[core]\n[remote "origin"]\nurl = https://me:{SECRET}@example.com/a\n',
}
ORDINARY_FILES = {
    **dict.fromkeys(
        ".env.example .env.sample.bak example.env.md src/env.py secrets/load.py".split(), "A=1\n"
    ),
    "id_rsa.pub": "ssh-rsa AAAA\n",
    "ca.pem": "-----BEGIN CERTIFICATE-----\nAAAA\n",
    "talk.key": "PK\3\4slides",
    ".npmrc": "save-exact=true\nalways-auth=true\n//r.example.com/:_authToken=${NPM_TOKEN}\n",
    ".envrc": "use flake\nexport TOKEN=$(pass show token)\n",
    "dev.tfvars": 'region = "north"\n',
    "tsconfig.json": '{"compilerOptions": {"strict": true}}',
    "empty/.env": "",
    "venv/.env/pyvenv.cfg": "home = /usr\n",
}


@both_ways
def test_no_secret_gets_to_a_box(tmp_path, whole):
    shop = make(commit(tmp_path / "shop", {"README": ""}), SECRET_FILES)
    (shop / ".env").chmod(0o640)
    source = source_of(shop)
    assert sorted(source.stand_ins) == sorted(SECRET_FILES)
    box = in_a_box(source, tmp_path / "box", whole=whole)
    assert holding(box, SECRET, TOKEN, KEY_LINE) == []
    assert (box / ".env").stat().st_mode & 0o777 == 0o640
    for name, content in source.stand_ins.items():
        assert source.marker in content
        if name.endswith(".json") or "tfstate" in name:
            assert json.loads(content)
    assert "adapter: postgresql" in (box / "config/database.yml").read_text()
    assert (box / "try.py").read_text().startswith('print("hello")\n')


def test_ordinary_files_stay_as_they_are(tmp_path):
    source = source_of(make(tmp_path / "shop", ORDINARY_FILES))
    source.extent()
    assert source.stand_ins == {}


@both_ways
@pytest.mark.parametrize("index", ["2", "3", "4", "sha256"])
def test_of_committed_files_only_live_secrets_are_replaced_and_git_sees_no_edit(tmp_path, whole, index):
    live = {".env": VARIABLE, "deploy/id_rsa": KEY, ".env.production": f"API_KEY={SECRET}\n"}
    kept = {
        "tests/certs/server.key": KEY,
        "examples/app/.env": VARIABLE,
        ".env.development": "PORT=3000\n",
        "src/scan.py": f'SAMPLE = "{TOKEN}"\n',
        "config/database.yml": "password: postgres\n",
    }
    options = ["--object-format=sha256"] if index == "sha256" else []
    shop = commit(tmp_path / "shop", {**live, **kept, "test/.env": "A=1\n", "sparse": ""}, *options)
    if index in "34":
        git(shop, "update-index", "--skip-worktree", "sparse")
        git(shop, "update-index", "--index-version", index)
    make(shop, {"test/.env": VARIABLE})
    source = source_of(shop)
    box = in_a_box(source, tmp_path / "box", whole=whole)
    assert set(source.stand_ins) == {*live, "test/.env"}
    assert git(box, "status", "--porcelain") == git(shop, "status", "--porcelain") == " M test/.env\n"
    git(box, "fsck")


def test_a_copy_catches_tokens_wherever_git_does_not_have_them(tmp_path):
    shop = commit(tmp_path / "shop", {"app.py": "pass\n"})
    make(shop, {f"many/{number}.txt": "x" for number in range(300)})
    make(shop, {"app.py": f'key = "{TOKEN}"\n', "z/z/z/a.md": TOKEN, "big.log": "line\n" * 500_000 + KEY})
    source = source_of(shop)
    source.extent()
    assert {"z/z/z/a.md", "big.log"} <= set(source.stand_ins)
    assert holding(in_a_box(source, tmp_path / "box", whole=True), TOKEN, KEY_LINE) == []
    assert "app.py" in source.stand_ins


@both_ways
def test_another_name_for_a_secret_does_not_leak_it(tmp_path, whole):
    shop = make(tmp_path / "shop", {"live/values": VARIABLE, "a/.env": VARIABLE, "safe/word": SECRET})
    make(tmp_path, {"outside": VARIABLE, "shop/node_modules/a/index.js": ""})
    (shop / ".env").symlink_to("live/values")
    (shop / ".env.local").symlink_to(tmp_path / "outside")
    (shop / "secrets").symlink_to("safe")
    os.link(shop / "a/.env", shop / "innocent.py")
    os.link(shop / "a/.env", shop / "node_modules/a/data")
    box = in_a_box(source_of(shop), tmp_path / "box", whole=whole)
    assert holding(box, SECRET) == []
    assert (box / ".env").is_symlink()
    assert (box / ".env").read_text().startswith("ANYTHING=")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("A=hidden\nexport B='hidden'\n  C = hidden # hidden\nEMPTY=\n", "A B C EMPTY"),
        ("\ufeffA=hidden\r\n# OLD=hidden\r\nB=hidden", "A B"),
        ('A="one\nhidden=two\\"\nhidden=3"\nB=1\n', "A B"),
        ("A='one\nhidden=two'\nB=`one\nhidden=two`\nC=1\n", "A B C"),
        ('A="""\n"\nhidden=two\n"""\nB=1\n', "A B"),
        ("A=one\\\nhidden=two\nB=it's\nC=1\n", "A B C"),
        ('A=one"two\nhidden=three"\nB=1\n', "A B"),
        ("A='one\\'\nB='two\nhidden=three'\n", "A"),
        ("A=-----BEGIN X-----\nhidden=\n-----END X-----\nB=1\n", "A B"),
        ("A=abcd\nefgh\nhidden==\nB=abcd\nhiddenQ9=\nC=1\n", "A B C"),
        ("A=$(cat <<END\nhidden=1\nEND\n)\nB=1\n", "A B"),
        ('A=1\nB="never closed\nhidden=1\n', "A B"),
        ("A: hidden\nnot.a-name=hidden\nhidden\n", "A"),
    ],
)
def test_a_dotenv_keeps_its_names_and_nothing_else(tmp_path, text, names):
    source = source_of(make(tmp_path / "shop", {".env": text}))
    content = source.stand_ins[".env"].decode()
    assert content.replace("export ", "") == "".join(f"{n}={source.marker.decode()}\n" for n in names.split())
    shown = subprocess.check_output(["sh", "-ec", f'{content}\necho "$A"'])
    assert shown == source.marker + b"\n"


def test_an_install_keeps_its_registries(tmp_path):
    lines = f"@a:registry=https://me:{SECRET}@r.example.com/\nsave-exact=true\n# {SECRET}\n_auth={SECRET}\n"
    content = source_of(make(tmp_path / "shop", {".npmrc": lines})).stand_ins[".npmrc"].decode()
    assert content.splitlines()[1:] == ["@a:registry=https://r.example.com/", "save-exact=true"]


def test_odd_files_of_secrets_neither_hang_nor_crash(tmp_path):
    odd = {"secrets.json": "[" * 100_000, ".env": os.urandom(3_000_000), "a.env": "'\\\"`<<" * 100_000}
    shop = make(tmp_path / "shop", odd)
    os.mkfifo(shop / ".env.local")
    (shop / ".env.loop").symlink_to(".env.loop")
    (shop / ".env.zero").symlink_to("/dev/zero")
    source = source_of(shop)
    assert set(source.stand_ins) == set(odd)
    assert json.loads(source.stand_ins["secrets.json"])
