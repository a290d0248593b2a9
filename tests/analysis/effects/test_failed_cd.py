"""A `cd` can fail. These texts are only analysed."""

import pytest

from shellguard.analysis.analyser import check

UNCHECKED = [
    "cd /tmp/build\nrm -rf *",
    "cd /tmp/build; rm -f ./*",
    "cd build\nmake\nsudo rm -rf -- * .*",
    "pushd /tmp/build >/dev/null\nrm -rf *\npopd",
    "builtin cd dist; find . -delete",
    "cd /tmp/build\nfind . -mindepth 1 -exec rm -rf {} +",
    "cd /tmp/build\nfind -type f | xargs rm",
    "cd out/linux\nls | grep -v app.zip | xargs rm -rf",
    'cd /tmp/build\nfor f in *; do rm -rf "$f"; done',
    'cd /tmp/build\nrm -rf "$PWD"/*',
    "cd /tmp/build\nrm -rf $(pwd)",
    "cd /tmp/build\nsh -c 'rm -rf *'",
    "cd /tmp/build\nshred -u *",
    "cd ~\ncd /tmp/site\nrsync -a --delete ~/empty/ ./",
    "cd /tmp/site\nrsync -a --delete /srv/site/ .",
    "cd /tmp/spool\nfind . -mtime +7 -delete",
    "cd /tmp/checkout\nrm -rf .git",
    "cd /tmp/checkout\nrm -rf src",
    "cd /tmp/checkout\ncd src && rm -rf *",
    "cd /tmp/a/b\ncd ..\nrm -rf *",
    'cd "$HOME/.cache/tool"\nrm -rf *',
    'cd "${BUILD:?}"\nrm -rf *',
    "(cd /tmp/build; rm -rf *)",
    "ssh web 'cd /tmp/build; rm -rf *'",
    "for d in dist out; do cd $d; rm -rf *; cd ..; done",
    "cd /tmp/build && make\nrm -rf *",
    "cd /tmp/build || echo missing\nrm -rf *",
    "cd /tmp/build || true; rm -rf *",
    "cd /tmp/build || rm -rf *",
    "cd /tmp/build || (echo no; exit 1)\nrm -rf *",
    "cd /tmp/build || return\nrm -rf *",
    "cd /tmp/build; make && rm -rf *",
    "cd /tmp/build; make || exit; rm -rf *",
    "cd /tmp/build; make; [ $? -eq 0 ] || exit; rm -rf *",
    "{ cd /tmp/build; make; } && rm -rf *",
    "if cd /tmp/build; then make; fi; rm -rf *",
    "if ! cd /tmp/build; then echo no; fi; rm -rf *",
    "if [ ! -d /tmp/build ]; then echo no; fi; cd /tmp/build; rm -rf *",
    "[ -d /tmp/other ] || exit; cd /tmp/build; rm -rf *",
    "mkdir /tmp/other; cd /tmp/build; rm -rf *",
    "mkdir /tmp/build; rm -r /tmp/build; cd /tmp/build; rm -rf *",
    "set -e; set +e; cd /tmp/build; rm -rf *",
    "set -u -o pipefail; cd /tmp/build; rm -rf *",
    "set -e; cd /tmp/build && make; rm -rf *",
    "set -e; bash -c 'cd /tmp/build; rm -rf *'",
    "set -e; clean() { cd /tmp/build; rm -rf *; }; clean || echo failed",
    "set -e; log=$(cd /tmp/build; rm -rfv *)",
    "mkdir /tmp/build; ssh web 'cd /tmp/build; rm -rf *'",
    "mkdir -p /tmp/a/build; rm -rf /tmp/a; cd /tmp/a/build; rm -rf *",
    "bash +e -c 'cd /tmp/build; rm -rf *'",
    "#!/bin/sh -e\ncd /tmp/build\nrm -rf *",  # pasted, that is a comment
    "cd /\ncd srv/app\nchmod -R 777 .",
    "cd ~\ncd app\nsudo chown -R root *",
]
CHECKED = [
    "cd /tmp/build && rm -rf *",
    "log=$(set -e; cd /tmp/build; rm -rfv *)",
    "ssh web mkdir -p /tmp/build; ssh web 'cd /tmp/build; rm -rf *'",
    "cd /tmp/build &&\nmake &&\nrm -rf *",
    "cd /tmp && cd build && rm -rf *",
    "cd /tmp/build 2>/dev/null && { make; rm -rf *; }",
    "cd /tmp/build || exit 1\nrm -rf *",
    "cd /tmp/build || { echo no >&2; exit 1; }\nrm -rf *",
    "cd /tmp/build && make || exit\nrm -rf *",
    "die() { echo no; exit 1; }; cd /tmp/build || die; rm -rf *",
    "clean() { cd /tmp/build || return; rm -rf *; }; clean",
    "enter() { cd /tmp/build; }; enter && rm -rf *",
    "for d in /tmp/a /tmp/b; do cd $d || continue; rm -rf *; done",
    "cd /tmp/build || { mkdir /tmp/build; cd /tmp/build; }; rm -rf *",
    "if cd /tmp/build; then rm -rf *; fi",
    "if cd /tmp/build && make; then rm -rf *; fi",
    "if cd /tmp/build; then make; else exit; fi; rm -rf *",
    "if ! cd /tmp/build; then exit 1; fi\nrm -rf *",
    "! cd /tmp/build && exit; rm -rf *",
    "cd /tmp/build\nif [ $? -ne 0 ]; then exit 1; fi\nrm -rf *",
    "cd /tmp/build\n[[ $? -eq 0 ]] && rm -rf *",
    "if [ -d /tmp/build ]; then cd /tmp/build; rm -rf *; fi",
    "[[ ! -d /tmp/build ]] && exit; cd /tmp/build; rm -rf *",
    "test -d /tmp/build || mkdir /tmp/build; cd /tmp/build; rm -rf *",
    "set -e\ncd /tmp/build\nrm -rf *",
    "set -euo pipefail\ncd /tmp/build\nrm -rf *",
    "set -o errexit\n(cd /tmp/build; rm -rf *)",
    "setopt ERR_EXIT\ncd /tmp/build\nrm -rf *",
    "trap 'echo failed; exit 1' ERR\ncd /tmp/build\nrm -rf *",
    "sudo sh -ec 'cd /tmp/build; rm -rf *'",
    "printf '#!/bin/sh -e\\ncd /tmp/build\\nrm -rf *' >clean; ./clean",
    "mkdir -p /tmp/build/x\ncd /tmp/build\nrm -rf *",
    "mkdir build\ncd build\nrm -rf *",
    "sudo install -d /tmp/build\ncd /tmp/build\nrm -rf *",
    'cd "$(mktemp -d)"\nrm -rf *',
    "git clone https://example.com/starter app\ncd app\nrm -rf .git",
    "cd app\nrm -rf node_modules build dist/* *.o",
    "cd app\nrm -rf old-checkout ../old-copy",
    "cd app\nfind . -name '*.pyc' -delete",
    "cd app\nrm -rf /tmp/app/*",
    "cd yay\nmakepkg\ncd ..\nrm -rf yay",
    "cd /tmp\ncd build\nrm -rf *",
    "cd app\ncd /tmp/build && rm -rf *",
    "(cd app); cd /tmp/build && rm -rf *",
    "cd app\nchmod -R u+w .",
    "cd /tmp/build && docker exec web sh -c 'cd /tmp/build && rm -rf *'",
]


def rules(text, shell="bash"):
    return {finding.rule for finding in check(text, shell).findings}


@pytest.mark.parametrize("text", UNCHECKED)
def test_harm_after_an_unchecked_cd_stops(text):
    assert "unchecked-cd" in rules(text)


@pytest.mark.parametrize("text", CHECKED)
def test_a_cd_that_is_checked_or_cannot_matter_does_not_stop(text):
    assert not check(text).stop


@pytest.mark.parametrize(
    ("text", "stops"),
    [
        ("cd /tmp/build\nrm -rf *", True),
        ("set -e OLD; cd /tmp/build; rm -rf *", True),
        ("cd /tmp/build; and make; rm -rf *", True),
        ("cd /tmp/build; or echo no; rm -rf *", True),
        ("cd /tmp/build; make; and rm -rf *", True),
        ("cd /tmp/build; and rm -rf *", False),
        ("cd /tmp/build\nand make\nand rm -rf *", False),
        ("cd /tmp/build; or exit; rm -rf *", False),
        ("cd /tmp/build; or begin; echo no; exit; end; rm -rf *", False),
        ("if cd /tmp/build; rm -rf *; end", False),
        ("if not cd /tmp/build; exit; end; rm -rf *", False),
        ("cd /tmp/build; if test $status -eq 0; rm -rf *; end", False),
    ],
)
def test_in_fish(text, stops):
    assert check(text, "fish").stop is stops


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cd /tmp/build\nrm -rf *", "deletes everything in this folder if the cd before it fails"),
        ("cd ~\ncd /tmp/build\nrm -rf *", "deletes everything in ~ if the cd before it fails"),
        ("cd $OUT && ls | xargs rm -rf", "deletes everything in this folder, or your home, if $OUT is empty"),
    ],
)
def test_it_names_the_folder_that_would_be_hit(text, message):
    assert check(text).findings[0].message == message
