"""Adding a runner to the settings, and taking one out."""

import os
import re
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from shellguard.box.choose import UNADDRESSED_KINDS, make_runner
from shellguard.box.runner import Runner
from shellguard.errors import ShellGuardError
from shellguard.files import write_private
from shellguard.guard.settings import settings_path
from shellguard.guard.settings.editing import SettingsEditor
from shellguard.guard.settings.runners import FILE_KEYS, KEYS_OF_KINDS, LOCAL, kind_of_url

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}")
_TRUTHS = {"true": True, "false": False}


def add_runner(
    name: str,
    target: str,
    assignments: list[str],
    *,
    ask_for_token: Callable[[str], str],
    try_out: Callable[[Runner], None],
) -> bool:
    """Whether it became the default. Unless `try_out` returns, nothing is left of it."""
    draft = SettingsEditor()
    if not _NAME.fullmatch(name):
        raise ShellGuardError("a runner's name is up to 40 letters, digits, - and _; its URL or kind follows")
    if name == LOCAL or name in draft.settings.runners:
        raise ShellGuardError(f'there is a runner "{name}" already. Take another name, or remove that one.')
    kind, table = _table(target, assignments)
    needs_token = "token_file" in KEYS_OF_KINDS[kind] and "token_file" not in table
    if needs_token:
        if os.path.lexists(_token_file(name)):  # another runner's server would be sent the new token
            raise ShellGuardError(
                f"{_token_file(name)} exists already. Take another name, remove that file, "
                "or use its token with --set token_file=PATH."
            )
        table["token_file"] = str(_token_file(name).relative_to(settings_path().parent))
    if kind == "kubernetes":
        table |= _cluster_of_today(name, table)
    draft.add_runner(name, table)
    if is_default := draft.settings.default_runner is None:
        draft.set_default(name)
    runner = make_runner(name, draft.settings.runners[name], draft.settings)
    with ExitStack() as undo:
        if needs_token:
            write_private(_token_file(name), f"{ask_for_token(kind)}\n".encode(errors="replace"))
            undo.callback(_token_file(name).unlink)
        try_out(runner)
        draft.save()
        undo.pop_all()
    return is_default


def remove_runner(name: str) -> None:
    """A token file goes with it only if it is where `add_runner` keeps one, and no other runner uses it."""
    draft = SettingsEditor()
    if name not in draft.settings.runners:
        raise ShellGuardError(f'{settings_path()} has no runner "{name}"')
    token_file = draft.settings.runners[name].token_file
    draft.remove_runner(name)
    draft.save()
    in_use = {entry.token_file for entry in draft.settings.runners.values()}
    if token_file == _token_file(name) and token_file not in in_use:
        _token_file(name).unlink(missing_ok=True)


def make_default(name: str) -> None:
    draft = SettingsEditor()
    if name in UNADDRESSED_KINDS and name not in draft.settings.runners:
        raise ShellGuardError(f"set it up first: shellguard runners add {name} {name}")
    if name not in (known := [LOCAL, *draft.settings.runners]):
        raise ShellGuardError(f'no runner is named "{name}". There are: {", ".join(known)}.')
    draft.set_default(name)
    draft.save()


def _cluster_of_today(name: str, table: dict[str, object]) -> dict[str, str]:
    """So that a later `kubectl config use-context` does not move the boxes."""
    from shellguard.box.runners.kubernetes.target import find_target

    draft = SettingsEditor()
    draft.add_runner(name, table)
    target = find_target(draft.settings.runners[name])
    pinned = {"context": target.context} if target.context else {}
    if len(target.kubeconfigs) == 1 and "kubeconfig" not in table:
        pinned["kubeconfig"] = str(target.kubeconfigs[0].absolute())
    return pinned


def _token_file(name: str) -> Path:
    return settings_path().parent / "tokens" / name


def _table(target: str, assignments: list[str]) -> tuple[str, dict[str, object]]:
    if "://" not in target and target not in UNADDRESSED_KINDS:
        kinds = ", ".join(UNADDRESSED_KINDS)
        raise ShellGuardError(f"after the name comes ssh://HOST, https://HOST, or one of {kinds}")
    kind = kind_of_url(target) if "://" in target else target
    table: dict[str, object] = {"url" if "://" in target else "kind": target}
    types = {key: type_ for key, type_ in KEYS_OF_KINDS[kind].items() if key != "url" and type_ is not dict}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or key not in types:  # not quoted: it may be a token
            raise ShellGuardError(f"--set takes KEY=VALUE, and the keys for {kind} are {', '.join(types)}")
        if key in FILE_KEYS and not value.startswith("~"):  # in the file it would start at another folder
            value = str(Path(value).absolute())
        table[key] = _TRUTHS.get(value, value) if types[key] is bool else value
    return kind, table
