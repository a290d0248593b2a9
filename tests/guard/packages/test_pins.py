import pytest

from shellguard.analysis.effects import predict
from shellguard.analysis.limits import Budget
from shellguard.analysis.text import Dialect
from shellguard.guard.packages.pasted import does_nothing_else, packages_in
from shellguard.guard.packages.pins import not_pinned, pin_versions


def effects_of(text, shell="bash"):
    return predict(text, Dialect(shell), Budget())


def pin(text, version="1.2.3", shell="bash", settled=0):
    packages = packages_in(effects_of(text, shell))
    assert packages
    pinned = pin_versions(text, Dialect(shell), {each.key: version for each in packages}, settled=settled)
    return pinned.line.text, [each.name for each in not_pinned(packages, pinned)]


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("npm install -D pad @own/tool  # pad", "npm install -D pad@1.2.3 @own/tool@1.2.3  # pad"),
        ("cd pad && sudo npm i -g 'pad@>=1 <2' && pad", "cd pad && sudo npm i -g 'pad@1.2.3' && pad"),
        ('pnpm add "@own/tool@next"', 'pnpm add "@own/tool@1.2.3"'),
        ("yarn add mine@npm:@own/tool@1", "yarn add mine@npm:@own/tool@1.2.3"),
        ("bun add @my/name@npm:pad", "bun add @my/name@npm:pad@1.2.3"),
        ("npm i pad@1.2.3", "npm i pad@1.2.3"),
        ("npx -y pad pad", "npx -y pad@1.2.3 pad"),
        ("npx --package=pad@latest run-it", "npx --package=pad@1.2.3 run-it"),
        ("npx -p pad run-it", "npx -p pad@1.2.3 run-it"),
        ("npm create pad@latest app", "npm create pad@1.2.3 app"),
        ("npm i pad && npx pad", "npm i pad@1.2.3 && npx pad"),
        ("npm i @angular/cli && npx ng", "npm i @angular/cli@1.2.3 && npx ng"),
        ("python3 -m pip install -U Pad_Py", "python3 -m pip install -U Pad_Py==1.2.3"),
        ("pip install 'pad[a,b]>=1,<2'", "pip install 'pad[a,b]==1.2.3'"),
        ("pip install \"pad >= 1; os_name=='posix'\"", "pip install \"pad==1.2.3; os_name=='posix'\""),
        ("pip install pad\\>=1", "pip install 'pad==1.2.3'"),
        ("poetry add pad@latest", "poetry add pad==1.2.3"),
        ("uvx pad check", "uvx pad@1.2.3 check"),
        ("uvx --from pad run-it", "uvx --from pad==1.2.3 run-it"),
        ("uv run --with pad app.py", "uv run --with pad==1.2.3 app.py"),
        ("pipx run pad", "pipx run pad==1.2.3"),
    ],
)
def test_only_the_argument_changes(text, line, shell):
    assert pin(text, shell=shell) == (line, [])


def test_extras_without_quotes_stay_so():
    assert pin("pip install pad[fast]") == ("pip install pad[fast]==1.2.3", [])


def test_an_epoch_is_kept_from_history_expansion():
    assert pin('pip install "pad"', "1!2.0")[0] == "pip install 'pad==1!2.0'"


@pytest.mark.parametrize(
    "text",
    [
        "name=pad; npm install $name",
        "for each in pad; do npm install $each; done",
        "sh -c 'npm install pad'",
        "echo pad > list.txt; pip install -r list.txt",
        "yarn create pad",
        "npm install && npx pad",
    ],
)
def test_what_cannot_be_rewritten_is_named(text):
    line, loose = pin(text)
    assert line == text and len(loose) == 1


def test_braces_are_left_alone():
    assert pin("npm i pad-{a,b}") == ("npm i pad-{a,b}", ["pad-a", "pad-b"])


def test_a_package_that_is_also_named_out_of_reach_is_not_called_pinned():
    assert pin("npm i pad; sh -c 'npm i pad'") == ("npm i pad@1.2.3; sh -c 'npm i pad'", ["pad"])


def test_a_line_that_the_shell_has_read_stays():
    assert pin("npm i one &&\nnpm i two", settled=13) == ("npm i one &&\nnpm i two@1.2.3", ["one"])


@pytest.mark.parametrize(
    ("text", "is_all"),
    [
        ("sudo npm i -g pad && uvx tool check", True),
        ("pip install pad > /dev/null 2>&1", True),
        ("npm i pad && node app.js", False),
        ("npm i pad ./local", False),
        ("npm i pad > ~/.bashrc", False),
        ("npm i pad; echo x >> ~/.bashrc", False),
        ("sh -c 'npm i pad; touch marker'", False),
        ("echo 'npx pad' >> ~/.bashrc", False),
        ("npx -p pad -c 'touch marker'", False),
        ("ssh host npm i pad", False),
        ("npm install", False),
    ],
)
def test_whether_packages_are_all_that_a_paste_is_about(text, is_all):
    assert does_nothing_else(effects_of(text)) is is_all
