"""Whether the settings and policies can be read, and each runner works."""

import sys
from collections.abc import Iterator
from pathlib import Path

from shellguard.doctor.policies import check_policies
from shellguard.doctor.result import Result
from shellguard.install.paths import shown
from shellguard.policy.files import SettingsError
from shellguard.policy.in_force import Policies, load_policies
from shellguard.policy.settings import Settings, load_settings, settings_path
from shellguard.policy.team_runner import with_team_runner
from shellguard.policy.threat_models import STANDARD
from shellguard.runners import RunnerError, choose_runner
from shellguard.runners.choose import default_name, runner_names, shown_name
from shellguard.runners.policy import local_root
from shellguard.runners.proof import prove
from shellguard.runners.root import MARKER, recipe


def check_settings_and_runners() -> Iterator[Result]:
    path, policies = settings_path(), load_policies()
    try:
        settings = load_settings()
    except SettingsError as error:
        fix = (
            "Mend that. Until then pastes are guarded on the defaults, and no runner can be used or checked."
        )
        yield Result("FAIL", "settings", str(error), fix)
        yield from check_policies(policies)
        return
    source = shown(path) if path.exists() else "the defaults"
    guarded = "every line is checked" if settings.guard == "all" else "pasted lines are checked"
    yield Result("ok", "settings", f"{source}; {guarded}{_threat_model(settings, policies)}")
    yield from check_policies(policies)
    yield from _check_tokens(settings)
    with_teams = with_team_runner(settings)
    for name in runner_names(with_teams):
        yield _check_runner(name, with_teams, is_users=name in settings.runners)
    if sys.platform == "linux":
        yield from _check_root(local_root(settings))


def _threat_model(settings: Settings, policies: Policies) -> str:
    in_force = policies.threat_model(settings.threat_model)
    if settings.threat_model not in (None, in_force):
        return (
            f"; the threat model is {in_force}, as the system's policy does not allow {settings.threat_model}"
        )
    return "" if in_force == STANDARD else f"; the threat model is {in_force}"


def _check_root(root: Path | None) -> Iterator[Result]:
    if root is None:
        finding = "boxes here have only this machine's programs, so `apt install` and the like fail in them"
        yield Result("note", "root", finding, "Build them a Debian system: shellguard runners build")
    elif (marker := root / MARKER).is_file() and marker.read_text(errors="replace").strip() != recipe():
        finding = f"{shown(root)} was built by another version of ShellGuard"
        yield Result("note", "root", finding, f"Build it again: shellguard runners build {shown(root)}")


def _check_tokens(settings: Settings) -> Iterator[Result]:
    for name, entry in settings.runners.items():
        if entry.token_file and entry.token_file.exists() and entry.token_file.stat().st_mode & 0o077:
            finding = f'other users may be able to read the token of "{name}"'
            yield Result("FAIL", "settings", finding, f"Run:\n  chmod 600 {shown(entry.token_file)}")


def _check_runner(name: str, settings: Settings, *, is_users: bool) -> Result:
    subject = f'runner "{shown_name(name)}"'
    if name in settings.runners and (obstacle := settings.runners[name].obstacle):
        return Result("note", subject, obstacle)
    try:
        proof = prove(choose_runner(name, settings=settings))
    except RunnerError as error:
        fix = f"Mend that, and try again with: shellguard runners test {shown_name(name)}"
        if is_users:
            return Result(
                "FAIL", subject, str(error), f"{fix}\nOr forget it: shellguard runners remove {name}"
            )
        # The built-in one is no loss to somebody who has chosen another.
        return Result("FAIL" if name == default_name(settings) else "note", subject, str(error), fix)
    return Result("note" if proof.gaps else "ok", subject, "\n".join(proof.sentences))
