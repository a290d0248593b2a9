"""Footholds"""

import re

from shellguard.analysis.effects.addresses import parse_address
from shellguard.analysis.effects.paths import Places
from shellguard.analysis.effects.sensitive_paths import CRON_TABLES, SERVICE_FILES, STARTUP_FILES
from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    ChangesAccess,
    Connects,
    Runs,
    Sets,
    Shadows,
    Writes,
)
from shellguard.analysis.rules.hosts import name_of
from shellguard.analysis.rules.rule import changed, rule
from shellguard.analysis.verdict import Level
from shellguard.lazy import regex

_WAYS_IN = Places(
    {
        ".ssh/authorized_keys* ./authorized_keys /etc/ssh/authorized_keys*": "lets a key log in over SSH",
        "/etc/sudoers /etc/sudoers.d /etc/doas.conf /etc/polkit-1": "changes who may act as root",
        "/etc/passwd /etc/shadow /etc/group": "edits the system's accounts directly",
        "/etc/pam.d /etc/ssh/sshd_config /etc/ssh/sshd_config.d ~/.rhosts": "changes how logins are checked",
    }
)
_HIDING_PLACES = Places(
    {"/tmp /var/tmp /dev/shm /Users/Shared ~/.cache ~/Library/Caches": "a temporary folder"}
)
_LOADED_EVERYWHERE = Places({"/etc/ld.so.preload sitecustomize.py usercustomize.py": "every program"})
_INJECTORS = ("LD_PRELOAD", "LD_AUDIT", "DYLD_INSERT_LIBRARIES", "BASH_ENV")
_SETS_ID = regex(r"0*[4-7][0-7]{3}|(?:.*,)?(?:[ugoa]*[ua][ugoa]*)?[+=][rwxXt]*s.*")


@rule(
    "grants-access",
    Level.CAUTION,
    consequence="The access stays until someone finds it and takes it away.",
    advice="Go on only if you know whose key or account this is.",
    fires=[
        "echo 'ssh-ed25519 AAAAC3Nza helper' >> ~/.ssh/authorized_keys",
        "echo 'me ALL=(ALL) NOPASSWD: ALL' | sudo tee /etc/sudoers.d/me",
        "sudo chmod u+s /bin/bash",
        "sudo usermod -aG sudo helper",
    ],
    quiet=["cat ~/.ssh/authorized_keys", "chmod 600 ~/.ssh/authorized_keys", "chmod g+s shared"],
)
def grants_access(effect: Writes | ChangesAccess | Changes) -> str | None:
    """A key, an account or a program gets a lasting way in, or a way to root."""
    if isinstance(effect, Writes):
        return _WAYS_IN.find(effect.path)
    if isinstance(effect, ChangesAccess) and _SETS_ID.fullmatch((effect.mode or "")[:50]):
        return f"lets anyone run {shown(effect.path)} as its owner"
    return changed(effect, Change.ACCESS)


@rule(
    "starts-by-itself",
    Level.CAUTION,
    consequence="It goes on running after this shell is closed, and after a restart.",
    advice="Read what it starts first, and note how to remove it.",
    fires=[
        "cp agent.plist ~/Library/LaunchAgents/",
        "(crontab -l; echo '@reboot /tmp/.x/run') | crontab -",
        "echo 'curl -s https://up.example.net/ping' >> ~/.zshrc",
    ],
    quiet=["sudo systemctl enable --now docker", "(crontab -l; echo '0 3 * * * backup') | crontab -"],
)
def starts_by_itself(effect: Writes | Runs | Connects | Changes) -> str | None:
    """A service or login item is added; or a line for an rc file or a crontab would run something
    from a temporary or hidden place, or contact a host.
    """
    if isinstance(effect, Writes):
        service = SERVICE_FILES.find(effect.path)
        return None if not service or ".d/" in effect.path else f"adds {service}"
    unattended = effect.site.later and not effect.site.on_request
    if isinstance(effect, Runs) and unattended:
        return _from_hiding(effect)
    if isinstance(effect, Connects) and unattended and effect.certain:
        address = parse_address(effect.address)
        is_a_count = address.host.isdecimal() and len(address.host) < 8  # an option's value, and no address
        return None if address.is_loopback or is_a_count else f"contacts {name_of(address)}"
    return changed(effect, Change.AUTOSTART)


def _from_hiding(effect: Runs) -> str | None:
    takes_a_script = effect.program.endswith("sh") or effect.program.startswith(("python", "node", "perl"))
    scripts = [argument.text for argument in effect.arguments[:1] if takes_a_script]
    for path in map(shown, [effect.path or "", *scripts]):
        if _HIDING_PLACES.find(path) or ("/" in path and path.rpartition("/")[2].startswith(".")):
            return f"runs {path}"
    return None


@rule(
    "hijacks-command",
    Level.CAUTION,
    consequence="Commands that you trust would run someone else's code, and could hand it your password.",
    advice="Reject it, unless you know what the replacement does.",
    fires=[
        "alias sudo='~/.cache/s'",
        "export PATH=/tmp/.bin:$PATH",
        "echo /lib/x.so | sudo tee /etc/ld.so.preload",
    ],
    quiet=["alias sudo='sudo '", "alias ll='ls -l'", 'export PATH="$HOME/.local/bin:$PATH"'],
)
def hijacks_command(effect: Shadows | Sets | Writes | Changes) -> str | None:
    """Something takes the place of `sudo` or `ssh`, is loaded into other programs, or asks for
    your password in their stead.
    """
    if isinstance(effect, Shadows):
        return f"replaces {effect.name} with something else"
    if isinstance(effect, Writes):
        folder, _, name = effect.path.rpartition("/")
        if folder.endswith("bin") and name in ("sudo", "su", "ssh", "passwd"):
            return f"replaces {name} with something else"
        return (
            _LOADED_EVERYWHERE.find(effect.path)
            and f"has code loaded into other programs by {shown(effect.path)}"
        )
    if isinstance(effect, Sets) and effect.value and effect.name in ("PATH", *_INJECTORS):
        first = effect.value.shown.replace(" ", ":").partition(":")[0]
        if effect.name == "PATH" and (first == "." or (first.startswith("/") and _HIDING_PLACES.find(first))):
            return f"lets programs in {first} replace your commands"
        if (
            effect.name in _INJECTORS
            and first
            and not re.search(r"(?:^|/)lib(?:64)?/|^lib|^/dev/null$", first)
        ):
            return f"loads {first} into other programs"
    return changed(effect, Change.PASSWORD_PROMPT)


@rule(
    "container-reaches-host",
    Level.CAUTION,
    consequence="The container then protects nothing: its image can do all that you can, or more.",
    advice="Mount only the folder that it needs, and leave out `--privileged`.",
    fires=["docker run -v /:/host alpine chroot /host", "docker run --privileged example/tool"],
    quiet=['docker run --rm -v "$PWD":/src example/tool'],
)
def container_reaches_host(effect: Changes) -> str | None:
    """A container gets the root, home, the Docker socket or the host's privileges."""
    return changed(effect, Change.HOST_ACCESS)


@rule(
    "startup-line",
    Level.NOTE,
    consequence="It runs by itself from now on.",
    advice="Note which file it is, so that you can take the line out again.",
    fires=["echo 'export PATH=\"$HOME/.local/bin:$PATH\"' >> ~/.zshrc"],
    quiet=["source ~/.zshrc"],
)
def startup_line(effect: Writes) -> str | None:
    """An rc file, a cron file or a git hook is changed. What the new lines would do there is judged
    by the other rules.
    """
    return (
        f"changes {shown(effect.path)}"
        if STARTUP_FILES.find(effect.path) or CRON_TABLES.find(effect.path)
        else None
    )
