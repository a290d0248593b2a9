"""Which team policies are in force in this folder, and which are not."""

from collections.abc import Iterator
from pathlib import Path

from shellguard.doctor.result import Result
from shellguard.install.paths import shown
from shellguard.policy import locations
from shellguard.policy.files import SettingsError
from shellguard.policy.in_force import SECTIONS, NotInForce, Policies
from shellguard.policy.summary import review
from shellguard.policy.team import Policy
from shellguard.wording import count, listed

_APPROVE = "To read what it would do, and decide: shellguard trust approve"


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
        yield Result("note", "policy", f"{_shown(policy.path)} only tightens{_contents(policy)}")
    if policies.repository:
        yield Result("ok", "policy", _summary(policies.repository))
        try:
            yield from (Result("note", "policy", each) for each in review(policies.repository.path).ignored)
        except SettingsError as error:  # it has just been changed
            yield Result("FAIL", "policy", str(error))


def _not_in_force(file: NotInForce) -> Result:
    effect = "keeps only the restrictions that you approved" if file.is_kept else "does nothing"
    if file.why == "broken":
        return Result("FAIL", "policy", file.fault, f"Mend that. Until then {_shown(file.path)} {effect}.")
    if file.why == "gone":
        fix = f"Bring it back, or forget it: shellguard trust revoke {file.approval}"
        return Result("FAIL", "policy", f"{_shown(file.path)} is gone, so it {effect}", fix)
    # The user relied on one that they once approved. Any clone may have one that they did not.
    lapsed = file.why == "changed"
    try:
        review(file.path)
    except SettingsError as error:
        return Result("FAIL" if lapsed else "note", "policy", str(error), f"Mend that. {_APPROVE}")
    state = "has changed since you approved it" if lapsed else "is not approved"
    finding = f"{_shown(file.path)} {state}, so it {effect}"
    return Result("FAIL" if lapsed else "note", "policy", finding, _APPROVE)


def _summary(policy: Policy) -> str:
    locks = sorted(policy.locked & {*SECTIONS} if "levels" in policy.locked else policy.locked)
    locking = f", and locks {listed(locks)}" if locks else ""
    return f"{_shown(policy.path)} is in force{_contents(policy)}{locking}"


def _contents(policy: Policy) -> str:
    amounts = {
        "rule": policy.rules,
        "changed level": policy.levels,
        "approved command": policy.approved,
        "production pattern": policy.production,
    }
    parts = [count(len(items), noun) for noun, items in amounts.items() if items]
    parts += [f"the runner {policy.runner}"] * bool(policy.runner)
    return f", with {listed(parts)}" if parts else ""


def _shown(path: str) -> str:
    return shown(Path(path))
