"""`shellguard scan`: vet the shell code in guides and scripts."""

import argparse
import json
import sys
from pathlib import Path

from shellguard.errors import ShellGuardError
from shellguard.scan import Scan
from shellguard.scan.formats import as_json, as_sarif
from shellguard.scan.remarks import Remark
from shellguard.ui.printable import printable
from shellguard.wording import count

_FORMATS = {"json": as_json, "sarif": as_sarif}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help="a file, or a folder to search")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--format", choices=("text", *_FORMATS), default="text", help="default %(default)s")
    form.add_argument("--json", dest="format", action="store_const", const="json", help="as --format json")
    parser.add_argument("--notes", action="store_true", help="also list what would only get a hint")
    parser.epilog = "Exits 1 if the hook would stop anything, or else 2 if a file could not be read."


def main(args: argparse.Namespace) -> int:
    scan, remarks = Scan(), []
    for remark in scan.of(args.paths):
        if remark.stops or args.notes:
            remarks.append(remark)
            if args.format == "text":
                _print(*_described(remark), "")
    stops = sum(remark.stops for remark in remarks)
    if args.format == "text":
        found = f"{stops} would open the card" if stops else "nothing found that would open the card"
        _print(f"{count(scan.snippets, 'piece')} of shell code in {count(scan.files, 'file')}: {found}")
    else:
        print(json.dumps(_FORMATS[args.format](scan, remarks), indent=2), flush=True)
    for error in scan.unreadable:
        print("shellguard:", printable(str(error)), file=sys.stderr)
    return 1 if stops else ShellGuardError.exit_code if scan.unreadable else 0


def _described(remark: Remark) -> list[str]:
    finding = remark.finding
    heading = f"{remark.path}:{remark.line}: {remark.label}: {finding.message} [{finding.rule}]"
    if remark.repaired is not None:
        return [heading, f"  - {remark.quote}", f"  + {remark.repaired}"]
    return [heading, f"    {remark.quote}", f"    {finding.consequence} {finding.advice}"]


def _print(*lines: str) -> None:
    text = "".join(f"{printable(line)}\n" for line in lines)
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, errors="backslashreplace"))
    sys.stdout.flush()
