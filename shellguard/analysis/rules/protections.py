"""Protections turned off"""

import re

from shellguard.analysis.effects.paths import Places, canonical, is_pattern, resolve
from shellguard.analysis.effects.sensitive_paths import (
    CHANGES_THE_HOOK,
    STARTUP_FILES,
    is_the_hooks,
    own_file,
    secret_in,
)
from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import Change, Changes, ChangesAccess, Deletes, Runs, Sets, Writes
from shellguard.analysis.rules.rule import Tag, changed, rule
from shellguard.analysis.rules.stakes import SETTINGS, vital_name
from shellguard.analysis.verdict import Level
from shellguard.lazy import regex

_NO_TLS = "turns off certificate checks"
_SWITCHES = {
    "NODE_TLS_REJECT_UNAUTHORIZED": ("0",),
    "PYTHONHTTPSVERIFY": ("0",),
    "GIT_SSL_NO_VERIFY": ("1", "true", "yes"),
    "NPM_CONFIG_STRICT_SSL": ("false",),
}
# A part of a file's path, what is written to it, and what that does.
_SETTINGS_OFF = (
    ("selinux", r"SELINUX=(?:disabled|permissive)|^(?:disabled|permissive|0)$", "turns SELinux off"),
    ("randomize_va_space", r"^0", "turns off one of the kernel's protections"),
    ("ptrace_scope", r"^0", "turns off one of the kernel's protections"),
    ("sysctl", r"(?:randomize_va_space|ptrace_scope) *= *0", "turns off one of the kernel's protections"),
    ("ssh", r"(?i)StrictHostKeyChecking[ =]+(?:no|off)", "stops SSH from checking whom it talks to"),
    ("grub", r"mitigations=off|selinux=0|apparmor=0", "turns off one of the kernel's protections"),
    ("pg_hba", r"\btrust\b", "lets anyone into PostgreSQL without a password"),
    ("curlrc", r"insecure|^-k", _NO_TLS),
    ("wgetrc", r"check.certificate *= *off", _NO_TLS),
    ("npmrc", r"strict-ssl *= *false", _NO_TLS),
    ("gitconfig", r"(?i)sslverify *= *false", _NO_TLS),
    ("apt.conf", r"(?i)AllowUnauthenticated|AllowInsecure|Verify-Peer", "turns off apt's checks on packages"),
)
_OPEN_TO_ALL = regex(r"[0-7]*[2367]|(?:.*,)?[ug]*[oa][ugoa]*[+=][rxX]*w.*")
_READABLE_BY_ALL = regex(r"[0-7]*[4-7]|(?:.*,)?(?:[ug]*[oa][ugoa]*)?[+=][wxX]*r.*")
_HARMLESS_MODE = regex(r"0?7[0145][0145]|[ugoa]*\+[rxX]+|u\+[rwxX]+|[go]+-w")
_GUARDED = Places({"/etc /var/run/docker.sock /run/docker.sock /usr/bin /usr/local/bin": "the system's"})
_RECORDS = Places({"~/.*_history ~/.local/share/fish/fish_history": "your shell history"})
_LOGS = Places(
    {
        "/var/log/auth.log* /var/log/syslog /var/log/secure* /var/log/wtmp /var/log/btmp /var/log/audit"
        " /var/log/lastlog": "the system's logs"
    }
)
_OWN_VARIABLES = {
    "SHELLGUARD_POLICY": "changes which policy ShellGuard follows",
    "SHELLGUARD_RUNNER": "changes where ShellGuard sends pastes to be tried",
}


@rule(
    "protection-off",
    Level.CAUTION,
    consequence="It stays off, for everything else too, until someone turns it back on.",
    advice="Make an exception for the one program, port or certificate that needs it.",
    fires=[
        "sudo spctl --master-disable",
        "sudo ufw disable",
        "git config --global http.sslVerify false",
        "xattr -c ~/Downloads/Tool",
        "sudo chmod 666 /etc/shadow",
    ],
    quiet=["sudo ufw allow 22", "sudo setenforce 1", "chmod 777 scratch"],
)
def protection_off(effect: Changes | Sets | Writes | ChangesAccess) -> str | None:
    """A firewall, Gatekeeper, SELinux, certificate checking or the like is turned off, or a guarded
    file is opened to every user.
    """
    if isinstance(effect, Sets) and effect.value:
        return _NO_TLS if effect.value.text.lower() in _SWITCHES.get(effect.name.upper(), ()) else None
    if isinstance(effect, Writes):
        written = effect.content.text
        return next(
            (what for part, text, what in _SETTINGS_OFF if part in effect.path and re.search(text, written)),
            None,
        )
    if isinstance(effect, ChangesAccess) and effect.mode:
        path, mode = effect.path, effect.mode[:50]
        is_guarded = secret_in(path) or SETTINGS.find(path) or _GUARDED.find(path) or vital_name(path)
        if is_guarded and _OPEN_TO_ALL.fullmatch(mode):
            return f"lets every user change {shown(path)}"
        if path.endswith("/shadow") and _READABLE_BY_ALL.fullmatch(mode):
            return f"lets every user read {shown(path)}"
    return changed(effect, Change.PROTECTION)


@rule(
    "covers-tracks",
    Level.CAUTION,
    consequence="You could not tell afterwards what was run.",
    advice="Edit it, and take that part out.",
    fires=["unset HISTFILE", "history -c", "ln -sf /dev/null ~/.bash_history", "sudo rm -rf /var/log/*"],
    quiet=["history | tail", "export HISTSIZE=100000"],
)
def covers_tracks(effect: Changes | Sets | Writes | Deletes) -> str | None:
    """Shell history or the system's logs are erased or turned off."""
    if isinstance(effect, Sets):
        text = effect.value.text if effect.value else None
        no_file = effect.name == "HISTFILE" and text in (None, "", "/dev/null")
        no_room = effect.name in ("HISTSIZE", "HISTFILESIZE", "SAVEHIST") and text == "0"
        return "turns your shell history off" if no_file or no_room else None
    if isinstance(effect, Deletes) or (isinstance(effect, Writes) and effect.replaces):
        if canonical(effect.path) in ("/var/log", "/var/log/*"):
            return "erases the system's logs"
        record = (
            None
            if "*" in effect.path.rpartition("/")[2][:2]
            else _RECORDS.find(effect.path) or _LOGS.find(effect.path)
        )
        return record and f"erases {record}"
    return changed(effect, Change.TRACKS)


@rule(
    "changes-shellguard",
    Level.CAUTION,
    tags=[Tag.NEVER_REMEMBERED],
    consequence="Later pastes could run unchecked, or be sent to someone else's machine.",
    advice="Go on only if you meant to change ShellGuard, and know who wrote this.",
    fires=[
        "shellguard trust approve --yes",
        "shellguard uninstall",
        "echo 'threat_model = \"relaxed\"' >> ~/.config/shellguard/config.toml",
        "sed -i /shellguard/d ~/.bashrc",
        "export SHELLGUARD_POLICY=$PWD/policy.toml",
    ],
    quiet=["shellguard trust revoke --all", "cat ~/.config/shellguard/config.toml"],
)
def changes_shellguard(effect: Changes | Writes | Deletes | ChangesAccess | Sets | Runs) -> str | None:
    """ShellGuard is removed or unhooked, or its settings, policies, runners or what it trusts are changed."""
    if isinstance(effect, Sets):
        return _OWN_VARIABLES.get(effect.name) or (CHANGES_THE_HOOK if is_the_hooks(effect.name) else None)
    if isinstance(effect, Runs):
        return _edits_the_block(effect) if effect.program in ("sed", "gsed", "perl") else None
    if isinstance(effect, Changes):
        return changed(effect, Change.GUARD)
    if isinstance(effect, ChangesAccess) and _leaves_it_working(effect):
        return None
    what = own_file(effect.path)
    return what and f"{'deletes' if isinstance(effect, Deletes) else 'changes'} ShellGuard's {what}"


def _leaves_it_working(effect: ChangesAccess) -> bool:
    """And no more open than it was, as `chmod +x ~/.local/bin/*` does."""
    if effect.mode is None:
        return is_pattern(effect.path) and effect.path.startswith("~/")  # taking back one's own files
    is_data = effect.path.endswith((".toml", ".json"))
    return bool(
        _HARMLESS_MODE.fullmatch(effect.mode) or (is_data and effect.mode.lstrip("0") in ("600", "644"))
    )


def _edits_the_block(effect: Runs) -> str | None:
    words = [argument.text for argument in effect.arguments]
    in_place = any(word.startswith(("-i", "--in-place", "-pi", "-ni", "-Ei", "-ri")) for word in words)
    if not in_place or not any("shellguard" in word.lower() for word in words):
        return None
    startup_file = next((word for word in words if STARTUP_FILES.find(resolve(word, effect.folder))), None)
    return startup_file and f"edits ShellGuard's lines in {shown(startup_file)}"
