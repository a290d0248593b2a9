"""Whether the settings, policies and trust can be read, and the resident checker and each runner work."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from shellguard import locations
from shellguard.box.choose import choose_runner, default_name, local_root, runner_names, shown_name
from shellguard.box.rootfs import MARKER, recipe
from shellguard.box.runner import RunnerError
from shellguard.box.selftest import self_test
from shellguard.files import SettingsError
from shellguard.guard import STANDARD, trust
from shellguard.guard.settings import Settings, load_settings, settings_path
from shellguard.guard.team import SECTIONS
from shellguard.guard.team.in_force import NotInForce, Policies, load_policies
from shellguard.guard.team.policy_file import Policy
from shellguard.guard.team.runner import with_team_runner
from shellguard.guard.team.summary import review
from shellguard.hooks.resident import control, folder
from shellguard.hooks.resident.control import Client
from shellguard.setup.doctor import Result
from shellguard.ui.terminal.text import shown_path
from shellguard.wording import count, listed

_APPROVE = "To read what it would do, and decide: shellguard trust approve"
TIMEOUT_SECONDS = 15.0
_RESIDENT = "resident checker"
_SLOWER = "so each paste starts Python"


def check_resident() -> Iterator[Result]:
    """Nothing here is a failure: without a resident, pastes are only slower."""
    try:
        is_wanted = load_settings().resident
    except SettingsError:
        return  # the row on settings says why
    if not is_wanted:
        yield Result("ok", _RESIDENT, f"turned off, {_SLOWER}")
        return
    path = folder.candidates()[0]
    try:
        yield _ask_resident(path)
    except (folder.NotPrivate, OSError) as error:
        reason = f"{error.filename or path}: {error.strerror}" if isinstance(error, OSError) else str(error)
        fix = f"Remove {path} if it is there, or set XDG_RUNTIME_DIR to a folder that is yours alone."
        yield Result("note", _RESIDENT, f"has no private folder ({reason}), {_SLOWER}", fix)


def _ask_resident(path: str) -> Result:
    """More than once, since one that is out of date says `cold` until it has made way."""
    finding, fix = "does not start", "Install ShellGuard again, or set resident = false."
    renew = f"Remove {path}, and the next paste starts a new one."
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        control.start(path)
        asked = time.monotonic()
        try:
            with suppress(FileNotFoundError), Client(path, TIMEOUT_SECONDS) as client:
                if client.ask("check bash --names", "\0true", 80) != folder.COLD:
                    milliseconds = (time.monotonic() - asked) * 1000
                    return Result("ok", _RESIDENT, f"answered in {milliseconds:.0f} ms from {path}")
                finding, fix = "does not see the files that this shell sees", renew
        except TimeoutError:
            finding, fix = "is suspended or stuck", renew
        time.sleep(0.2)
    return Result("note", _RESIDENT, f"{finding}, {_SLOWER}", fix)


def check_trust() -> Iterator[Result]:
    if fault := trust.fault():
        yield Result("FAIL", "trust", fault)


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
    source = shown_path(path) if path.exists() else "the defaults"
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
        finding = f"{shown_path(root)} was built by another version of ShellGuard"
        yield Result("note", "root", finding, f"Build it again: shellguard runners build {shown_path(root)}")


def _check_tokens(settings: Settings) -> Iterator[Result]:
    for name, entry in settings.runners.items():
        if entry.token_file and entry.token_file.exists() and entry.token_file.stat().st_mode & 0o077:
            finding = f'other users may be able to read the token of "{name}"'
            yield Result("FAIL", "settings", finding, f"Run:\n  chmod 600 {shown_path(entry.token_file)}")


def _check_runner(name: str, settings: Settings, *, is_users: bool) -> Result:
    subject = f'runner "{shown_name(name)}"'
    if name in settings.runners and (obstacle := settings.runners[name].obstacle):
        return Result("note", subject, obstacle)
    try:
        proof = self_test(choose_runner(name, settings=settings))
    except RunnerError as error:
        fix = f"Mend that, and try again with: shellguard runners test {shown_name(name)}"
        if is_users:
            return Result(
                "FAIL", subject, str(error), f"{fix}\nOr forget it: shellguard runners remove {name}"
            )
        # The built-in one is no loss to somebody who has chosen another.
        return Result("FAIL" if name == default_name(settings) else "note", subject, str(error), fix)
    return Result("note" if proof.gaps else "ok", subject, "\n".join(proof.sentences))


def check_policies(policies: Policies) -> Iterator[Result]:
    if policies.system:
        yield Result("ok", "policy", _summary(policies.system))
    if locations.is_variable_overruled():
        finding = f"{locations.POLICY_VARIABLE} is ignored, since {locations.SYSTEM_POLICY} exists"
        yield Result("note", "policy", finding)
    for file in policies.not_in_force:
        if file == policies.broken_system_file:
            fix = "Have it mended. Until then the defaults apply, and nothing can loosen them."
            yield Result("FAIL", "policy", file.fault, fix)
        else:
            yield _not_in_force(file)
    for policy in policies.kept:
        yield Result("note", "policy", f"{shown_path(policy.path)} only tightens{_contents(policy)}")
    if policies.repository:
        yield Result("ok", "policy", _summary(policies.repository))
        try:
            yield from (Result("note", "policy", each) for each in review(policies.repository.path).ignored)
        except SettingsError as error:  # it has just been changed
            yield Result("FAIL", "policy", str(error))


def _not_in_force(file: NotInForce) -> Result:
    effect = "keeps only the restrictions that you approved" if file.is_kept else "does nothing"
    if file.why == "broken":
        return Result(
            "FAIL", "policy", file.fault, f"Mend that. Until then {shown_path(file.path)} {effect}."
        )
    if file.why == "gone":
        fix = f"Bring it back, or forget it: shellguard trust revoke {file.approval}"
        return Result("FAIL", "policy", f"{shown_path(file.path)} is gone, so it {effect}", fix)
    # The user relied on one that they once approved. Any clone may have one that they did not.
    lapsed = file.why == "changed"
    try:
        review(file.path)
    except SettingsError as error:
        return Result("FAIL" if lapsed else "note", "policy", str(error), f"Mend that. {_APPROVE}")
    state = "has changed since you approved it" if lapsed else "is not approved"
    finding = f"{shown_path(file.path)} {state}, so it {effect}"
    return Result("FAIL" if lapsed else "note", "policy", finding, _APPROVE)


def _summary(policy: Policy) -> str:
    locks = sorted(policy.locked & {*SECTIONS} if "levels" in policy.locked else policy.locked)
    locking = f", and locks {listed(locks)}" if locks else ""
    return f"{shown_path(policy.path)} is in force{_contents(policy)}{locking}"


def _contents(policy: Policy) -> str:
    amounts = {
        "rule": policy.rules,
        "changed level": policy.levels,
        "approved command": policy.approved,
        "package pattern": [each for patterns in policy.packages.values() for each in patterns],
        "production pattern": policy.production,
    }
    parts = [count(len(items), noun) for noun, items in amounts.items() if items]
    parts += [f"the runner {policy.runner}"] * bool(policy.runner)
    return f", with {listed(parts)}" if parts else ""
