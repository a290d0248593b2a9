"""`shellguard scan`: vet the shell code in guides and scripts."""

import argparse
import json
import sys
from functools import cache
from pathlib import Path

from shellguard.analysis.scan import Assess, Remark, Scan
from shellguard.analysis.scan.formats import as_json, as_sarif
from shellguard.errors import ShellGuardError
from shellguard.guard.assess import Guard
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.git import Git, NoAnswer
from shellguard.guard.team.in_force import NotInForce
from shellguard.ui.listings.verdict import attribution
from shellguard.ui.terminal.text import printable
from shellguard.wording import count, listed

_FORMATS = {"json": as_json, "sarif": as_sarif}
_SECONDS_FOR_GIT = 30


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="a file, or a folder to search")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--format", choices=("text", *_FORMATS), default="text", help="default %(default)s")
    form.add_argument("--json", dest="format", action="store_const", const="json", help="as --format json")
    parser.add_argument("--notes", action="store_true", help="also list hints, and what a policy approves")
    parser.add_argument(
        "--policy", metavar="FILE", type=Path, help="apply this team policy, approved or not, as in CI"
    )
    parser.epilog = "Exits 1 if the hook would stop anything, or else 2 if a file or policy cannot be read."


def main(args: argparse.Namespace) -> int:
    policies = _Policies(args.policy)
    scan, remarks = Scan(policies.assessor_for, _tracked_in), []
    for remark in scan.of(args.paths):
        if remark.stops or args.notes:
            remarks.append(remark)
            if args.format == "text":
                _print(*_described(remark), "")
    if args.format == "text":
        _print(_summary(scan, policies.in_force))
    else:
        result = _FORMATS[args.format](scan, remarks, policies.in_force, policies.faults)
        print(json.dumps(result, indent=2), flush=True)
    for words in (*policies.waiting, *policies.faults, *map(str, scan.unreadable)):
        print("shellguard:", printable(words), file=sys.stderr)
    return 1 if scan.stopped else ShellGuardError.exit_code if scan.unreadable or policies.faults else 0


def _tracked_in(folder: Path) -> list[str]:
    try:
        return list(Git(str(folder), Deadline.after(_SECONDS_FOR_GIT)).tracked([]))
    except NoAnswer:  # as outside a repository
        return []


class _Policies:
    """Those of each folder that is scanned. Nothing of the user's own counts: a scan is the same for all."""

    def __init__(self, named: Path | None) -> None:
        self._named = Guard.for_documents(policy=named) if named else None  # a broken one ends the scan
        self._guards: list[Guard] = []
        self.assessor_for = cache(self._load)

    def _load(self, folder: Path) -> Assess:
        self._guards.append(guard := self._named or Guard.for_documents(folder))
        return guard.assess

    @property
    def in_force(self) -> list[str]:
        return list(dict.fromkeys(policy.path for guard in self._guards for policy in guard.policies.files))

    @property
    def faults(self) -> list[str]:
        unused = (each for guard in self._guards for each in guard.not_in_force)
        return list(
            dict.fromkeys(f"{_scanned(each, 'a policy')}: {each.fault}" for each in unused if each.fault)
        )

    @property
    def waiting(self) -> list[str]:
        unused = (each for guard in self._guards for each in guard.not_in_force if not each.fault)
        return [f"{_scanned(each, each.path)}, which {_remedy(each)}" for each in dict.fromkeys(unused)]


def _scanned(file: NotInForce, name: str) -> str:
    return (
        f"scanned with only the last approved restrictions of {name}"
        if file.is_kept
        else f"scanned without {name}"
    )


def _remedy(file: NotInForce) -> str:
    if file.why == "gone":
        return f"is gone. Forget it with `shellguard trust revoke {file.approval}`."
    state = "has changed" if file.why == "changed" else "is not approved"
    return f"{state}. Approve it with `shellguard trust approve`, or name it with --policy."


def _summary(scan: Scan, policies: list[str]) -> str:
    found = (
        f"{scan.stopped:,} would open the card" if scan.stopped else "nothing found that would open the card"
    )
    under = f", under {listed(policies)}" if policies else ""
    return f"{count(scan.snippets, 'piece')} of shell code in {count(scan.files, 'file')}{under}: {found}"


def _described(remark: Remark) -> list[str]:
    finding = remark.finding
    lines = [f"{remark.path}:{remark.line}: {remark.label}: {finding.message} [{finding.rule}]"]
    if remark.repaired is not None:
        lines += [f"  - {remark.quote}", f"  + {remark.repaired}"]
    else:
        lines += [f"    {remark.quote}", f"    {finding.consequence} {finding.advice}".rstrip()]
    more = (attribution(finding), remark.excuse and f"Not stopped: {remark.excuse}")
    return [*filter(None, lines), *(f"    {words}" for words in more if words)]


def _print(*lines: str) -> None:
    text = "".join(f"{printable(line)}\n" for line in lines)
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, errors="backslashreplace"))
    sys.stdout.flush()
