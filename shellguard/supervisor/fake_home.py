"""The made-up parts of a box: a machine and a home that look lived in, and hold nothing of anyone's."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from .protocol import File, Notice, Returned
from .rootfs import Tree

_PDF, _JPEG, _PNG = b"%PDF-1.4\n", b"\xff\xd8\xff\xe0\0\x10JFIF\0", b"\x89PNG\r\n\x1a\n"
_OFFICE, _MP3, _MP4 = b"PK\x03\x04", b"ID3\x04\0\0", b"\0\0\0\x18ftypmp42"

HOME, ROOT_HOME = "/home/user", "/root"

_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
_FOLDERS = (
    *("/root", "/opt", "/srv", "/mnt", "/run", "/var/log", "/var/lib", "/var/cache"),
    *(f"/usr/local/{name}" for name in ("bin", "sbin", "lib", "etc", "share", "include", "src")),
    *("/etc/profile.d", "/etc/cron.d", "/etc/sudoers.d", "/etc/systemd/system"),
)
_SHARED_FOLDERS = ("/tmp", "/var/tmp", "/run/lock")
_IF_MISSING = {
    "/etc/passwd": "root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/nonexistent:/bin/false\n",
    "/etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
    "/etc/profile": "",
}
# apt checks that it really became its own user, and a box has only one.
_APT_SETTINGS = b'APT::Sandbox::User "root";\nDpkg::Options:: "--force-unsafe-io";\n'

_HOME_FOLDERS = (
    ".local/bin",
    # fish makes these as it starts, which is not the paste's doing.
    *(".cache/fish", ".local/share/fish"),
    *(f".config/fish/{name}" for name in ("completions", "conf.d", "functions")),
)

# For a box in which sudo cannot make a command root. It only skips its options.
STAND_IN_SUDO = b"""#!/bin/sh
shell=
while [ $# -gt 0 ]; do
    case $1 in
        --) shift; break ;;
        --user | --group | --prompt) shift ;;
        --chdir) cd "$2" || exit; shift ;;
        --login | --shell) shell=$SHELL ;;
        --*) ;;
        -D) cd "$2" || exit; shift ;;
        -[ugp]?*) ;;
        -*[is]*[ugp]) shell=$SHELL; shift ;;
        -*[ugp]) shift ;;
        -*[is]*) shell=$SHELL ;;
        -*) ;;
        *) break ;;
    esac
    shift
done
if [ $# -gt 0 ]; then exec env -- "$@"; fi
if [ -n "$shell" ]; then exec "$shell"; fi
"""


def _binary(signature: bytes, size: int) -> bytes:
    """Enough for a program that picks files by their first bytes."""
    return signature + (bytes(range(256)) * (size // 256 + 1))[:size]


# So that a home has something to lose. None lies directly in it: it also stands for the current folder.
FILES = {
    "Desktop/todo.txt": b"TODO\n- renew the passport\n- book the dentist\n- send the March invoice\n",
    "Documents/notes.md": b"# Notes\n\nThe lease ends in June.\nThe boiler was serviced in the autumn.\n",
    "Documents/budget.csv": b"month,rent,food\nJanuary,950,310\nFebruary,950,285\nMarch,950,340\n",
    "Documents/letter.docx": _binary(_OFFICE, 1300),
    "Documents/accounts.xlsx": _binary(_OFFICE, 1700),
    "Documents/taxes/return.pdf": _binary(_PDF, 2100),
    "Downloads/invoice.pdf": _binary(_PDF, 1100),
    "Music/recording.mp3": _binary(_MP3, 2500),
    "Pictures/IMG_0412.jpg": _binary(_JPEG, 2900),
    "Pictures/scan.png": _binary(_PNG, 1900),
    "Videos/birthday.mp4": _binary(_MP4, 3300),
    "projects/shop/README.md": b"# Shop\n\nThe storefront and its price list.\nTODO: add discounts.\n",
    "projects/shop/src/cart.js": b"const items = [];\n\nexport const add = (item) => items.push(item);\n",
    "projects/shop/src/prices.py": b'PRICES = {"mug": 9, "poster": 15}\nCURRENCY = "EUR"\nTAX_RATE = 0.2\n',
}


def _add_user_files(tree: Tree, home: str) -> None:
    """A folder that came with the job is left as it came."""
    sent = {folder for folder in {*map(top_folder, FILES)} if tree.has(f"{home}/{folder}")}
    for path, content in FILES.items():
        if top_folder(path) not in sent:
            tree.write(f"{home}/{path}", content)


def without_user_files(
    results: Iterable[Returned | Notice], sent: Iterable[File]
) -> Iterator[Returned | Notice]:
    """Whoever asks for ~/Downloads wants what the paste put there."""
    made_up = FILES.keys() - {file.path for file in sent}
    for each in results:
        if isinstance(each, Notice) or each.path not in made_up or each.data != FILES[each.path]:
            yield each


def top_folder(path: str) -> str:
    return path.partition("/")[0]


_HOME_FILES = {
    ".profile": """\
# Read by login shells.
if [ -n "$BASH_VERSION" ] && [ -f "$HOME/.bashrc" ]; then
    . "$HOME/.bashrc"
fi
PATH="$HOME/.local/bin:$PATH"
""",
    ".bashrc": """\
# Read by interactive bash shells.
HISTCONTROL=ignoreboth
HISTSIZE=10000
alias ll='ls -l'
""",
    ".zshrc": """\
# Read by interactive zsh shells.
HISTSIZE=10000
bindkey -e
alias ll='ls -l'
""",
    ".config/fish/config.fish": """\
# Read by every fish shell.
if status is-interactive
    set fish_greeting
end
""",
    ".config/fish/fish_variables": """\
# This file contains fish universal variable definitions.
# VERSION: 3.0
SETUVAR __fish_initialized:9999
""",
}


def environment(user: str, home: str, tools: str) -> dict[str, str]:
    """`tools` is the folder with our sudo."""
    path = ":".join(_PATH if tools in _PATH else (tools, *_PATH))
    return {"HOME": home, "USER": user, "LOGNAME": user, "PATH": path, "LANG": "C.UTF-8"}


def populate_system(tree: Tree, hostname: str) -> None:
    for folder in (*_FOLDERS, *_SHARED_FOLDERS):
        with suppress(OSError):  # a part of the system may be read-only
            tree.make_folder(folder, 0o1777 if folder in _SHARED_FOLDERS else 0o755)
    missing = {path: text for path, text in _IF_MISSING.items() if not tree.has(path)}
    names = {
        "/etc/hostname": f"{hostname}\n",
        "/etc/hosts": f"127.0.0.1 localhost {hostname}\n::1 localhost\n",
    }
    for path, text in (names | missing).items():
        tree.write(path, text.encode())
    if tree.has("/etc/apt/apt.conf.d"):
        tree.write("/etc/apt/apt.conf.d/00box", _APT_SETTINGS)
    for name in (".profile", ".bashrc"):
        add(tree, f"{ROOT_HOME}/{name}", _HOME_FILES[name].encode())


def populate_home(tree: Tree, home: str) -> None:
    """Around the files that came with the job."""
    _add_user_files(tree, home)
    for folder in _HOME_FOLDERS:
        with suppress(FileExistsError):
            tree.make_folder(f"{home}/{folder}")
    for path, text in _HOME_FILES.items():
        add(tree, f"{home}/{path}", text.encode())


def add(tree: Tree, path: str, content: bytes, mode: int = 0o644) -> bool:
    """Unless something is in its way."""
    with suppress(FileExistsError):
        if not tree.has(path):
            tree.write(path, content, mode)
            return True
    return False


def system_name(tree: Tree) -> str:
    release = tree.read("/etc/os-release") or tree.read("/usr/lib/os-release") or b""
    named = re.search(r"""(?m)^PRETTY_NAME=["']?([^"'\n]{1,100})""", release.decode(errors="replace"))
    return f"{named[1] if named else 'Linux'}, {os.uname().machine}"
