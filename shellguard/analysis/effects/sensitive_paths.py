"""The files that hold secrets, those whose content runs by itself later, and ShellGuard's own."""

from shellguard.analysis.effects.paths import Places, canonical
from shellguard.analysis.effects.values import hole_names
from shellguard.lazy import regex

HISTORY = "your shell history"
_SECRETS = Places(
    {
        "~/.ssh .ssh/id_* id_rsa id_ed25519 id_ecdsa id_dsa /etc/ssh/ssh_host_*": "your SSH keys",
        "~/.aws .aws/credentials": "your AWS credentials",
        "~/.config/gcloud": "your Google Cloud credentials",
        "~/.azure": "your Azure credentials",
        "~/.kube /etc/kubernetes/admin.conf /var/run/secrets /run/secrets": "your cluster credentials",
        "~/.docker/config.json": "your registry logins",
        "~/.gnupg": "your GPG keys",
        ".netrc .git-credentials ~/.config/gh ~/.config/hub ~/.config/glab-cli": "your saved logins",
        ".npmrc .pypirc ~/.cargo/credentials* ~/.gem/credentials ~/.m2/settings.xml": "your registry tokens",
        "~/.pgpass ~/.my.cnf wp-config.php": "your database passwords",
        "~/.vault-token ~/.terraform.d/credentials* ~/.config/rclone ~/.s3cfg ~/.oci ~/.config/doctl"
        " ~/.cache/huggingface/token ~/.config/sops ~/.config/op": "your access tokens",
        "~/.password-store *.kdbx ~/Library/Keychains /Library/Keychains ~/.local/share/keyrings": (
            "your stored passwords"
        ),
        "~/.mozilla ~/.config/google-chrome ~/.config/chromium ~/.config/BraveSoftware ~/Library/Cookies"
        " ~/Library/Safari ~/Library/Application+Support/Google/Chrome ~/Library/Application+Support/Firefox"
        " ~/Library/Application+Support/BraveSoftware ~/Library/Application+Support/Microsoft+Edge": (
            "your browser's logins and cookies"
        ),
        "~/.bitcoin ~/.ethereum ~/.electrum ~/.config/solana wallet.dat"
        " ~/Library/Application+Support/Exodus": ("your wallet"),
        "~/Library/Messages ~/Library/Mail ~/.thunderbird": "your messages",
        "~/.*_history ~/.local/share/fish/fish_history": HISTORY,
        "/etc/shadow /etc/gshadow /etc/master.passwd": "the system's password hashes",
        "/etc/passwd": "the system's list of accounts",
        "/proc/*/environ": "your environment variables",
        ".env .env.* .envrc *.tfstate secrets.y*ml secrets.json credentials.json": "the project's secrets",
        "*.key *.pem *.p12 *.pfx *.ppk /etc/ssl/private": "a private key",
    },
    patterns=True,
)
_PUBLIC = regex(
    r"(?i)(?:\.pub|known_hosts|authorized_keys|\.ssh/config|\.(?:example|sample|template|dist)|pub[^/]*key[^/]*"
    r"|(?:cert|chain|crt|csr|bundle|\bca)[^/]*\.pem)$"
)

WHOLE_FOLDER = "a whole folder of private files"

_RC_NAMES = (
    ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .bashrc.d .profile .zshrc .zshenv .zprofile"
    " .zlogin .zlogout .kshrc .cshrc .tcshrc"
)
# The label says when the content runs. The folder that the paste starts in may be home.
STARTUP_FILES = Places(
    {
        " ".join(f"~/{name} ./{name} /etc/skel/{name}" for name in _RC_NAMES.split()): "at every shell start",
        "fish/config.fish fish/conf.d fish/functions /etc/profile /etc/profile.d /etc/bash.bashrc /etc/bashrc"
        " /etc/zsh /etc/zshrc /etc/zshenv /etc/zprofile": "at every shell start",
        "~/.xprofile ~/.xinitrc ~/.xsession ~/.ssh/rc /etc/update-motd.d": "at every login",
        "/etc/rc.local /etc/init.d": "at every boot",
        "/etc/cron.hourly /etc/cron.daily /etc/cron.weekly /etc/cron.monthly /etc/periodic": "on a schedule",
        ".git/hooks": "from a git hook",
    }
)
CRON_TABLES = Places(
    {"/etc/crontab /etc/cron.d": "system", "/var/spool/cron /var/at/tabs /usr/lib/cron/tabs": "user"}
)
SERVICE_FILES = Places(
    {
        "~/Library/LaunchAgents /Library/LaunchAgents /Library/LaunchDaemons": "a launchd job",
        "/etc/systemd/system /etc/systemd/user /lib/systemd/system /usr/lib/systemd/system"
        " ~/.config/systemd/user ~/.local/share/systemd/user": "a systemd unit",
        "~/.config/autostart /etc/xdg/autostart": "a program that starts at login",
    }
)
# The label is the tool that runs the servers and hooks in them.
AGENT_SETTINGS = Places(
    {
        ".mcp.json .claude.json .claude/settings.json .claude/settings.local.json .claude/mcp.json"
        " managed-mcp.json claude-code/managed-settings.json ClaudeCode/managed-settings.json": "Claude Code",
        "claude_desktop_config.json": "Claude Desktop",
        ".codex/config.toml .codex/hooks.json": "Codex",
        ".gemini/settings.json gemini-cli/settings.json gemini-extension.json": "Gemini CLI",
        ".qwen/settings.json": "Qwen Code",
        ".cursor/mcp.json .cursor/hooks.json": "Cursor",
        ".vscode/mcp.json .vscode/settings.json User/mcp.json User/settings.json": "VS Code",
        ".copilot/mcp-config.json .github/hooks": "Copilot",
        "windsurf/mcp_config.json windsurf/hooks.json .windsurf/hooks.json": "Windsurf",
        "zed/settings.json .zed/settings.json": "Zed",
        "opencode.json opencode.jsonc": "OpenCode",
        "amp/settings.json": "Amp",
        "mcp.json mcp_config.json mcp_settings.json cline_mcp_settings.json": "your agent",
    }
)
# Those of them that hold little else.
PLUGIN_LISTS = Places(
    {
        ".mcp.json mcp.json managed-mcp.json mcp-config.json mcp_config.json mcp_settings.json"
        " cline_mcp_settings.json claude_desktop_config.json": "servers",
        "hooks.json .github/hooks": "hooks",
    }
)

_CREDENTIAL_NAME = regex(
    r"(?:^|_)(?:TOKEN|SECRET|PASSWORD|PASSWD|API_?KEY|(?:PRIVATE|ACCESS)_KEY|PAT)(?:_|$)"
)

CHANGES_THE_HOOK = "changes ShellGuard's hook in this shell"

_FILES = Places(
    {
        ".config/shellguard": "settings",
        "/etc/shellguard .shellguard.toml": "policy",
        ".local/state/shellguard": "record of what you have decided",
        ".local/share/shellguard .local/bin/shellguard": "installation",
        "/run/user/*/shellguard*": "resident checker",
    },
    patterns=True,
)


def secret_in(path: str, *, recursive: bool = False) -> str | None:
    """What secret one gets by reading `path`."""
    secret = _secret_or_public(path, recursive)
    return None if secret and _PUBLIC.search(path[-200:]) else secret


def _secret_or_public(path: str, recursive: bool) -> str | None:
    if secret := _SECRETS.find(path):
        return secret
    below = _SECRETS.find_below(path) if recursive else None
    is_broad = canonical(path).removesuffix("/**") in (
        "",
        "/",
        "~",
        "/home",
        "/etc",
        "~/documents",
        "~/desktop",
    )
    return WHOLE_FOLDER if recursive and is_broad else below


def names_a_credential(variable: str) -> bool:
    return _CREDENTIAL_NAME.search(variable) is not None and not variable.endswith(
        ("_URL", "_ID", "_FILE", "_NAME")
    )


def own_file(path: str) -> str | None:
    """What of ShellGuard's the path is in."""
    base, _, rest = path.partition("/")
    if rest.partition("/")[0] == "shellguard" and any(name.startswith("XDG_") for name in hole_names(base)):
        return "files"
    return _FILES.find(path)


def is_the_hooks(name: str) -> bool:
    return name.startswith("_") and name.lstrip("_").lower().startswith("shellguard")
