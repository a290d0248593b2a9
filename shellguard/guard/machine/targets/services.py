"""Databases, hosted apps and the like, which the command line names as a rule."""

import os

from shellguard.analysis.effects.values import HOLE
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.targets.client import Client
from shellguard.guard.machine.targets.named import Names, names_of
from shellguard.guard.machine.targets.target import Target, label
from shellguard.guard.machine.targets.tool_files import setting
from shellguard.lazy import regex

# Docker's contexts for an engine on this machine are among them.
_LOCAL = regex(
    r"(?i)localhost|127\.[\d.]+|0\.0\.0\.0|\[?::1\]?|/.*|.*\.sock|host\.docker\.internal"
    r"|default|desktop-\w+|colima.*|orbstack|rancher-desktop|rootless"
)
_HEROKU_REMOTE = regex(r'\[remote "([^"\n]*)"\][^\[]*?url = \S*heroku\.com[/:]([\w-]+)\.git')


def database(client: Client) -> Target:
    names = names_of(client)
    told = {key: name for key, name in names.items() if name != HOLE}
    name, host = told.pop("database", "") or told.pop("url", ""), told.pop("host", "")
    what = label("the database", name) or "a database"
    what += label(" on", host) + "".join(label(f", {key}", each) for key, each in told.items())
    is_remote = (host and not _LOCAL.fullmatch(host)) or (not host and told.keys() & {"service", "profile"})
    return Target(what, tuple(names.values()), is_local=not is_remote)


def named(client: Client) -> Target | None:
    return _target(client, names_of(client))


def heroku_app(client: Client) -> Target | None:
    """Without a name, it is the app of a git remote."""
    names = names_of(client)
    if "app" not in names:
        paths = (os.path.join(folder, ".git", "config") for folder in client.folders_up())
        config = next(filter(None, map(client.files.text, paths)), "")
        apps = dict(_HEROKU_REMOTE.findall(config))
        remote = names.get("remote") or setting(config, "remote", "heroku")
        if app := apps.get(remote) or (not remote and len(apps) == 1 and min(apps.values())):
            names = {"app": app, **names}
    return _target(client, names)


def pulumi_stack(client: Client) -> Target | None:
    stack = names_of(client).get("stack") or _selected_stack(client)
    # What stands before the stack's own name is the organisation and the project.
    return Target(label("the Pulumi stack", stack), (stack.rpartition("/")[2],)) if stack else None


def _selected_stack(client: Client) -> str:
    """Pulumi keeps it in a file named after the project, and a hash of the project file's path."""
    from hashlib import sha1

    folders = client.folders_up(client.option("--cwd"))
    paths = (os.path.join(folder, name) for folder in folders for name in ("Pulumi.yaml", "Pulumi.yml"))
    if not (path := next(filter(client.files.text, paths), None)):
        return ""
    digest = sha1(os.fsencode(path), usedforsecurity=False).hexdigest()
    name = f"{setting(client.files.text(path), 'name')}-{digest}-workspace.json"
    home = client.path(client.variable("PULUMI_HOME") or client.in_home(".pulumi"))
    if not (stack := setting(client.files.text(os.path.join(home, "workspaces", name)), "stack")):
        raise Unknown  # it will ask for one
    return stack


def _target(client: Client, names: Names) -> Target | None:
    if not names:
        return None
    parts = [label(key, name) for key, name in names.items() if name != HOLE]
    what = f"the {client.invocation.program} {', '.join(parts)}" if parts else ""
    is_engine = names.keys() <= {"host", "context"}
    return Target(what, tuple(names.values()), is_engine and all(map(_LOCAL.fullmatch, names.values())))
