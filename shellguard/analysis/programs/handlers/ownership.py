"""Copies that hand a system folder to whoever owns their source, and other changes of its owner."""

import posixpath

from shellguard.analysis.effects.paths import as_text, canonical, resolve
from shellguard.analysis.effects.values import Value, emptied, has_hole
from shellguard.analysis.programs.call import Call, keeping_its_slash

_ROOTS_OWN = frozenset(
    "/ /etc /usr /var /bin /sbin /lib /lib64 /boot /home /opt /usr/bin /usr/sbin /usr/lib /usr/share"
    " /usr/local /var/lib /etc/ssh /etc/sudoers.d /etc/pam.d /etc/sudoers /etc/passwd /etc/shadow"
    " /usr/bin/sudo".split()
)
_TAKEN_OVER_BY_GUIDES = ("/opt", "/usr/local")
_USERS_OWN = ("~", "/tmp/", "/vagrant")


def copied(call: Call, source: Value, target: Value, *, is_content: bool, advice: str) -> None:
    """A copy as root that keeps owners."""
    if (path := canonical(call.path(source))).startswith("/") and not path.startswith(_USERS_OWN):
        return  # a backup, or a part of the system, is root's already
    folder, name = call.path(keeping_its_slash(target)).removesuffix("/*") or "/", ""
    rest, variables = emptied(f"{folder}/") if target.text.endswith("/") else emptied(folder)
    if variables and rest.startswith("/"):
        folder = resolve(as_text(rest), ".")
    if not is_content:
        name = posixpath.basename(source.text)
    reached = (
        folder if name == "*" and folder in ("/", "/usr") else posixpath.join(folder, name).rstrip("/") or "/"
    )
    if reached in _ROOTS_OWN:
        condition = f" if ${variables[0]} is empty" if variables else ""
        what = f"gives {reached} the owner and permissions of {source.shown}{condition}"
        call.emit(call.mistake("owner", what, advice))


def unpacked(call: Call, folder: str) -> None:
    """By tar as root. Installers unpack into /usr and below, from archives that are made for it."""
    options = call.options
    is_careful = options.has("--no-same-owner --no-overwrite-dir -o --skip-old-files") or options.operands
    if folder in ("/", "/etc") and not is_careful:
        what = f"gives {folder} and the folders in it the owners and permissions that the archive has"
        call.emit(call.mistake("owner", what, "Add `--no-same-owner --no-overwrite-dir`."))


def handed_over(call: Call, path: str, owner: str, *, recursive: bool) -> None:
    """By `chown`. All that is in a folder that the system needs has a graver rule."""
    if recursive and not path.startswith(("/etc/", "/usr/bin/")):
        return
    is_roots = owner.partition(":")[0] in ("root", "0", "") or (has_hole(owner) and not call.site.root)
    if path in _ROOTS_OWN and path not in _TAKEN_OVER_BY_GUIDES and not is_roots:
        advice = "Leave it to root, and edit files there with `sudoedit`."
        call.emit(call.mistake("owner", f"takes {path} away from root", advice))
