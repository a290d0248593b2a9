"""`shellguard run`, once it has a job and a runner."""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

from shellguard.errors import ShellGuardError
from shellguard.policy.locations import system_file
from shellguard.policy.settings import load_settings
from shellguard.policy.threat_models import PARANOID
from shellguard.reports import Report
from shellguard.runners import Job, Runner, RunnerError
from shellguard.runners.network import default_network
from shellguard.runners.unpacking import Unpacker
from shellguard.supervisor.protocol import File, Returned
from shellguard.supervisor.reach import NONE
from shellguard.ui.run_view import say, show_run


def carry_out(runner: Runner, job: Job, args: argparse.Namespace) -> int:
    if runner.on_this_machine and _is_for_another_machine(job.text, args):
        raise RunnerError(
            "under paranoid, code from the network, or text that cannot be read in full, goes only to "
            f'another machine, and "{runner.name}" is on this one. Choose another with --runner.'
        )
    files, secret_files = _packed(args.sent, runner, args.send_secrets) if args.sent else ((), False)
    reach = _default_reach(runner, job.text, args, secret_files) if args.network is None else job.network
    job = job._replace(files=files, network=reach)
    results, report = Unpacker(job.get), Report(runner, job)
    try:
        if args.json:
            _print_json(runner, report, results.add, send_secrets=args.send_secrets)
        else:
            show_run(
                runner,
                job,
                send_secrets=args.send_secrets,
                report=report,
                expanded=args.expand,
                how_to_expand="--expand lists all.",
                receive=results.add,
            )
    finally:  # files may have come before a run broke off
        for sentence in results.finish():
            say(sentence)
        _log(report)
    return report.exit_status


def _is_for_another_machine(text: str, args: argparse.Namespace) -> bool:
    if load_settings().threat_model != PARANOID and system_file() is None:  # nothing else can ask for it
        return False
    from shellguard.guard import Guard  # not before: loading the rules would hold the box back

    guard = Guard.load()
    return guard.threat_model == PARANOID and guard.assess(text, args.shell).remote_only


def _log(report: Report) -> None:
    from shellguard.policy.log import record_run  # not before: it would hold the box back

    record_run(report)


def _packed(paths: list[Path], runner: Runner, send_secrets: bool) -> tuple[tuple[File, ...], bool]:
    """Also whether any holds a secret."""
    from shellguard.runners.packing import pack  # pathspec is slow to import

    parcel = pack(paths)
    for warning in parcel.warnings:
        say(warning)
    if parcel.secrets and runner.remote and not send_secrets:
        raise ShellGuardError(
            f'nothing was sent to "{runner.name}". Leave the files with secrets out, or add --send-secrets.'
        )
    return parcel.files, bool(parcel.secrets)


def _default_reach(runner: Runner, text: str, args: argparse.Namespace, secret_files: bool) -> str:
    """To allow a host is to ask for it, and for no other that the box would not have had."""
    reach, why_none = default_network(runner, text, args.shell, secret_files=secret_files)
    if reach == NONE and args.allow_host:
        return ",".join(args.allow_host)
    if why_none and not args.json:
        say(f"the box has no network, because {why_none}; --network public gives it one")
    return reach


def _print_json(
    runner: Runner, report: Report, receive: Callable[[Returned], None], *, send_secrets: bool
) -> None:
    try:
        for event in map(report.record, runner.run(report.job, send_secrets=send_secrets)):
            if isinstance(event, Returned):
                receive(event)
    finally:  # a run that broke off still has a report, which says `incomplete`
        print(json.dumps(report.to_json()), flush=True)
