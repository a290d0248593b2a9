"""Which pastes need the folder. They are only analysed."""

import os

import pytest

from shellguard.box.project.needs import needs_the_folder
from shellguard.guard.assess import Guard, assess

NEEDS = """\
git clean -fdx
git status
git -C src log
git config user.name x
git init
sed -i s/a/b/ src/*.py
perl -pi -e s/a/b/ notes.txt
rm -rf build
rm -rf "$PWD/src"
mv notes.txt old.txt
cp -r src /tmp/copy
chmod +x setup.sh
cat .env
ls
ls src
grep -rn TODO
grep TODO notes.txt
rg TODO
find . -name '*.pyc' -delete
for f in *.txt; do mv "$f" "$f.bak"; done
cd src
echo dist >> .gitignore
echo hi > notes.txt
mkdir -p app/lib && echo 'x = 1' > app/lib/a.py
touch src/__init__.py
curl -o src/lib.js https://example.com/lib.js
curl -o notes.txt https://example.com/notes.txt
curl https://example.com/fix.diff | git apply
curl https://example.com/fix.diff | patch -p1
./setup.sh
bash setup.sh
python src/a.py
source .venv/bin/activate
make
just test
npm test
npm ci
npm install
npm install left-pad
npm run anything
npm create vite@latest app
npm init -y
yarn
pnpm lint
npx prettier --write .
npx @example/codemod upgrade
uvx ruff check
uv sync
uv add httpx
uv pip install -r requirements.txt
pip install -e .
pip install '.[dev]'
pip install -r requirements.txt
python -m pytest
python3 -m pip install -r requirements.txt
python -m black src
python -m venv .venv
pytest -q
cargo fmt
cargo install --path .
go test ./...
gofmt -w .
bundle install
mvn test
tsc
unheard-of --fix
docker compose up
docker build -t app .
kubectl apply -f deploy.yaml
pre-commit run --all-files
sudo make install
brew install jq && jq . notes.txt
"""
DOES_NOT = """\
echo hello
echo src
pwd
curl -fsSL https://example.com/install.sh | sh
curl -o f https://example.com/install.sh && sh f
curl -O https://example.com/tool && chmod +x tool && ./tool && rm tool
wget https://example.com/t.tgz && tar xf t.tgz && cd t-1.0 && ./configure && make && sudo make install
git clone https://example.com/tool.git
git clone https://example.com/tool.git && cd tool && npm install && git log
git config --global user.name x
git --version
echo 'echo hi' > try.sh; sh try.sh
mkdir scratch && cd scratch && ls
brew install src
sudo apt-get install -y make
kubectl delete ns src
docker run --rm example/tool
npm install -g typescript
npm config set fund false
npm -v
pip install httpx
python -m pip install httpx
pipx install httpie
uv tool install ruff
cargo install ripgrep
go install example.com/tool@latest
gem install rake
cd /tmp && rm -rf build
cd /opt && git pull
git -C /opt/tool pull
ls /etc
cat ~/.bashrc
echo 'export A=1' >> ~/.bashrc
echo 'alias t="npm test"' >> ~/.bashrc
ssh example.com 'cd app && git pull && make'
ps aux | grep src
python -c 'print(1)'
make --version
"""


@pytest.fixture
def top(tmp_path, monkeypatch):
    (tmp_path / "src").mkdir()
    for name in ("src/a.py", "notes.txt", "setup.sh", "requirements.txt"):
        (tmp_path / name).write_text("true\n")
    monkeypatch.chdir(tmp_path)
    return str(tmp_path)


@pytest.mark.parametrize("text", NEEDS.splitlines())
def test_needs_it(top, text):
    assert needs_the_folder(assess(text, "bash"), top)


@pytest.mark.parametrize("text", DOES_NOT.splitlines())
def test_does_not(top, text):
    assert not needs_the_folder(assess(text, "bash"), top)


def test_the_project_reaches_above_the_current_folder(top, monkeypatch):
    monkeypatch.chdir("src")
    assert needs_the_folder(assess("cat ../notes.txt", "bash"), top)
    assert not needs_the_folder(assess("cat ../../notes.txt", "bash"), top)


def test_the_text_alone_is_enough(top):
    assert needs_the_folder(Guard.load(looks=False).assess("make", "bash"), top)


def test_it_looks_at_few_paths(top, monkeypatch):
    verdict = assess("unheard-of " + " ".join(f"word{number}" for number in range(200)), "bash")
    looks = []
    monkeypatch.setattr(os.path, "lexists", looks.append)
    assert not needs_the_folder(verdict, top)
    assert 0 < len(looks) <= 12
