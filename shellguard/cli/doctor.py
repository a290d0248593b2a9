"""`shellguard doctor`"""

import argparse
from itertools import chain

from shellguard.setup.doctor.agents import check_agents
from shellguard.setup.doctor.checks import check_resident, check_settings_and_runners, check_trust
from shellguard.setup.doctor.shells import check_shells
from shellguard.ui.terminal.prose import print_row
from shellguard.wording import count


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Starts your shells with your rc files and pastes a harmless line into each, then makes a harmless "
        "run on each runner. Exits 1 if anything failed."
    )


def main(_: argparse.Namespace) -> int:
    failures = 0
    for state, subject, finding, fix in chain(
        check_shells(), check_resident(), check_agents(), check_trust(), check_settings_and_runners()
    ):
        print_row(f"{state:<6}", f"{subject}: {finding}")
        if fix:
            print_row("      fix: ", fix)
        failures += state == "FAIL"
    if failures:
        print(f"\n{count(failures, 'check')} failed.")
    return int(failures > 0)
