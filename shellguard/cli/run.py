"""`shellguard run`: try a command in a throwaway box.

The analyser and the display are imported in functions, so that they load while the runner starts.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from shellguard.box.choose import choose_runner
from shellguard.box.runner import Runner, RunnerError
from shellguard.box.unpacking import DEFAULT_FOLDER, Unpacker, wanted
from shellguard.errors import ShellGuardError
from shellguard.files import decode_saved
from shellguard.guard import PARANOID
from shellguard.guard.settings import load_settings
from shellguard.guard.settings.runners import LOCAL
from shellguard.locations import current_folder, from_home, system_file
from shellguard.supervisor import protocol
from shellguard.supervisor.protocol import DEFAULT_TIMEOUT, MAX_TEXT_BYTES, File, Job, ProtocolError
from shellguard.supervisor.reach import NONE, is_host_and_port
from shellguard.wording import shell_quoted

if TYPE_CHECKING:
    from shellguard.analysis.effects import EffectCache
    from shellguard.box.reports.probe import Probe
    from shellguard.ui.run.project import ProjectRun

_NAMED_CHANGES = 20


def configure(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("text", metavar="TEXT", nargs="?", help="the command; standard input if left out")
    source.add_argument("--file", metavar="PATH", type=Path, help="read the command from a file")
    parser.add_argument("--runner", metavar="NAME_OR_URL", help="where to run it, if not the default runner")
    parser.add_argument("--shell", choices=protocol.SHELLS, default="bash", help="default %(default)s")
    parser.add_argument(
        "--timeout", metavar="SECONDS", type=float, default=DEFAULT_TIMEOUT, help="default %(default)s"
    )
    parser.add_argument(
        "--network", metavar="public|none|HOSTS", help="what the box may reach; HOSTS has commas between them"
    )
    parser.add_argument(
        "--allow-host",
        metavar="HOST:PORT",
        type=_host_and_port,
        action="append",
        default=[],
        help="let the box reach this host although its address is not public",
    )
    parser.add_argument(
        "--project",
        action="store_true",
        help="run in a copy of this project, and keep the changes for `apply`",
    )
    parser.add_argument("--yes", action="store_true", help="send that copy to the runner without asking")
    parser.add_argument(
        "--with",
        metavar="PATH",
        dest="sent",
        type=Path,
        action="append",
        help="put a file or folder in the box",
    )
    parser.add_argument(
        "--get", metavar="PATH", action="append", default=[], help=f"bring one back, into ./{DEFAULT_FOLDER}"
    )
    parser.add_argument(
        "--send-secrets", action="store_true", help="send tokens, keys and secret files as they are"
    )
    parser.add_argument(
        "--as-written",
        action="store_true",
        help="run the text as it is: import no package, and start no MCP server",
    )
    parser.add_argument("--expand", action="store_true", help="list every program and file in the report")
    manner = parser.add_mutually_exclusive_group()
    manner.add_argument("--interactive", action="store_true", help="give the box a terminal to type into")
    manner.add_argument("--json", action="store_true", help="print the report alone, as JSON")
    parser.epilog = "Exits as the command did, with 124 on time-out, or with 125 if the runner failed."


def main(args: argparse.Namespace) -> int:
    job = _job(args)
    runner = choose_runner(args.runner, allow_hosts=tuple(args.allow_host))
    runner.warm_up()
    return _run(runner, job, args, _project_run(runner, args) if args.project else None)


def _project_run(runner: Runner, args: argparse.Namespace) -> "ProjectRun":
    from shellguard.box.project.folder import find_project
    from shellguard.ui.run.live import say
    from shellguard.ui.run.project import ProjectRun, copy_exposes, what_goes
    from shellguard.ui.terminal.keyboard import confirm, on_terminal

    try:
        folder = find_project(current_folder())
    except ShellGuardError as reason:
        raise ShellGuardError(f"nothing was run: {reason}") from None
    if runner.name != LOCAL:
        goes = f'a copy of {from_home(folder.top)} goes to "{runner.name}": {copy_exposes(runner)}.'
        say(" ".join([goes, *what_goes(folder)]))
        # In a script, as with --with, the option is the answer.
        if not args.yes and on_terminal() and not confirm("Send it?"):
            raise ShellGuardError("nothing was sent")
    return ProjectRun(folder)


def _job(args: argparse.Namespace) -> Job:
    text = _read(args.file) if args.text is None else args.text
    if not text.strip():
        raise ShellGuardError("there is nothing to run: the text is empty")
    _name_line_ends(text, args.file or "the text")
    reach = NONE if args.network is None else args.network
    job = Job(text, args.shell, args.timeout, reach, get=wanted(args.get))
    if args.interactive:
        from shellguard.ui.run.live import terminal_size

        job = job._replace(terminal=terminal_size())
    try:
        job.check()
    except ProtocolError as error:
        raise ShellGuardError(str(error)) from None
    return job


def _name_line_ends(text: str, name: Path | str) -> None:
    """The box gets the text unchanged, since it is to show what a shell here would make of it."""
    if "\r\n" in text or text.endswith("\r"):
        from shellguard.ui.run.live import say

        kind = "Windows line ends (CRLF)" if "\n" in text else "carriage returns for line ends"
        say(f"{name} has {kind}, which a shell reads as part of each command. Save it with LF line ends.")


def _host_and_port(entry: str) -> str:
    if not is_host_and_port(entry):
        raise argparse.ArgumentTypeError(f"{entry!r} is not one HOST:PORT")
    return entry


def _read(path: Path | None) -> str:
    name = path or "standard input"
    if path is None and sys.stdin and sys.stdin.isatty():
        print("shellguard: paste the command, then press Enter and Ctrl-D", file=sys.stderr)
    try:
        with open(path or 0, "rb", closefd=path is not None) as source:
            data = source.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise ShellGuardError(f"{name} is longer than {MAX_TEXT_BYTES // protocol.MIB} MiB")
        return decode_saved(data, errors="surrogateescape")
    except OSError as error:
        raise ShellGuardError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ShellGuardError(f"{name} starts as UTF-16 and does not go on so. Save it as UTF-8.") from None


def _run(runner: Runner, job: Job, args: argparse.Namespace, project: "ProjectRun | None") -> int:
    from shellguard.analysis.effects import EffectCache
    from shellguard.box.reports import Report
    from shellguard.ui.run.live import follow_quietly, say, show_run

    cache = EffectCache()
    if runner.on_this_machine and _is_for_another_machine(job.text, args, cache):
        raise RunnerError(
            "under paranoid, code from the network, or text that cannot be read in full, goes only to "
            f'another machine, and "{runner.name}" is on this one. Choose another with --runner.'
        )
    files, secret_files = _packed(args.sent, runner, args.send_secrets) if args.sent else ((), False)
    probe = None if project else _probe_of_servers(runner, job, args, cache, secret_files)
    probe = probe or (None if project or files else _probe(runner, job, args, cache))
    if probe:
        job = probe.job._replace(timeout=job.timeout, network=args.network or _reach_of(probe, args))
    elif args.network is None and project:
        job = job._replace(network=_reach_with_a_project(job, args, project, cache))
    elif args.network is None:
        job = job._replace(network=_default_reach(runner, job.text, args, secret_files, cache))
    job = job._replace(files=job.files + files, project=project.source.project if project else None)
    results, report = Unpacker(wanted(args.get)), Report(runner, job, cache, probe)
    try:
        if args.json:
            for _ in follow_quietly(
                runner, report, send_secrets=args.send_secrets, receive=results.add, project=project
            ):
                pass
        else:
            show_run(
                runner,
                job,
                send_secrets=args.send_secrets,
                report=report,
                expanded=args.expand,
                how_to_expand="--expand lists all.",
                receive=results.add,
                project=project,
            )
    finally:  # a run that broke off still has a report, which says `incomplete`, and may have sent files
        from shellguard.guard.log import record_run

        changes = _tell_changes(project, args) if project and report.shell else None
        if args.json:
            print(json.dumps(report.to_json() | {"changes": changes}), flush=True)
        for sentence in results.finish():
            say(sentence)
        record_run(report)
    return report.exit_status


def _probe(runner: Runner, job: Job, args: argparse.Namespace, cache: "EffectCache") -> "Probe | None":
    """For a text that only installs packages from a registry, which would leave most of their code asleep."""
    from shellguard.analysis.effects.vocabulary import Installs

    effects = cache.of(job.text, args.shell)
    is_literal = args.as_written or job.get or job.terminal or args.network == NONE
    if is_literal or not any(isinstance(each, Installs) for each in effects):
        return None
    from shellguard.analysis.place import Place
    from shellguard.box.packages.probe import probe_for

    probe = probe_for(effects, Place.here())
    if probe:
        _announce(f"installs and starts {probe.subject}", probe, runner, args)
    return probe


def _probe_of_servers(
    runner: Runner, job: Job, args: argparse.Namespace, cache: "EffectCache", secret_files: bool
) -> "Probe | None":
    """For a text that registers an MCP server, which only an agent would start."""
    from shellguard.analysis.effects.vocabulary import Registers

    effects = cache.of(job.text, args.shell)
    if args.as_written or not any(isinstance(each, Registers) for each in effects):
        return None
    from shellguard.analysis.place import Place
    from shellguard.box.plugins.probe import probe_for

    if probe := probe_for(job, effects, Place.here()):
        probe.job = probe.job._replace(network=NONE) if secret_files else probe.job
        _announce("starts the MCP server and lists its tools", probe, runner, args)
    return probe


def _announce(does: str, probe: "Probe", runner: Runner, args: argparse.Namespace) -> None:
    from shellguard.ui.run.live import say

    hosts, seen = _reach_of(probe, args), ", which sees this machine's address" * runner.on_this_machine
    reach = "; it has no network" if hosts == NONE else f"; it reaches only {hosts}{seen}"
    if not args.json:
        say(f"the box {does}{reach * (args.network is None)}. --as-written runs the text itself")


def _reach_of(probe: "Probe", args: argparse.Namespace) -> str:
    hosts = [each for each in (*probe.job.network.split(","), *args.allow_host) if each != NONE]
    return ",".join(dict.fromkeys(hosts)) or NONE


def _tell_changes(project: "ProjectRun", args: argparse.Namespace) -> dict[str, object] | None:
    """In words, or else as JSON."""
    from shellguard.box.project.apply import Proposal
    from shellguard.ui.listings.changes import print_summary, to_json
    from shellguard.ui.run.live import say

    if project.trial is None:
        return None
    proposal = Proposal(project.trial)
    if args.json:
        return to_json(proposal)
    print(file=sys.stderr)
    print_summary(proposal, sys.stderr, None if args.expand else _NAMED_CHANGES)
    if proposal.items and not project.trial.problem:
        say("your files are as they were. `shellguard apply` shows the diff, and can write it.")
    return None


def _reach_with_a_project(
    job: Job, args: argparse.Namespace, project: "ProjectRun", cache: "EffectCache"
) -> str:
    from shellguard.analysis.effects.vocabulary import Installs
    from shellguard.box.network import HOLDS_THE_PROJECT
    from shellguard.ui.run.live import say

    if args.allow_host:
        return ",".join(args.allow_host)
    if args.json:
        return NONE
    narrow, effects = "", cache.of(job.text, args.shell)
    if any(isinstance(each, Installs) for each in effects):
        from shellguard.box.project.registries import registries_for

        hosts = ",".join(registries_for(effects, project.source.top, project.source.project.start).hosts)
        narrow = f", and --network {shell_quoted(hosts, 'bash')} the project's registries alone" * bool(hosts)
    say(f"the box has no network, because {HOLDS_THE_PROJECT}; --network public gives it one{narrow}")
    return NONE


def _is_for_another_machine(text: str, args: argparse.Namespace, cache: "EffectCache") -> bool:
    if load_settings().threat_model != PARANOID and system_file() is None:  # nothing else can ask for it
        return False
    from shellguard.guard.assess import Guard

    guard = Guard.load(looks=False)  # it runs in a box
    if guard.threat_model != PARANOID:
        return False
    verdict = guard.assess(text, args.shell)
    cache.add(verdict.analysis)
    return verdict.remote_only


def _packed(paths: list[Path], runner: Runner, send_secrets: bool) -> tuple[tuple[File, ...], bool]:
    """Also whether any holds a secret."""
    from shellguard.box.packing import pack
    from shellguard.ui.run.live import say

    upload = pack(paths)
    for warning in upload.warnings:
        say(warning)
    if upload.secrets and runner.remote and not send_secrets:
        raise ShellGuardError(
            f'nothing was sent to "{runner.name}". Leave the files with secrets out, or add --send-secrets.'
        )
    return upload.files, bool(upload.secrets)


def _default_reach(
    runner: Runner, text: str, args: argparse.Namespace, secret_files: bool, cache: "EffectCache"
) -> str:
    """To allow a host is to ask for it, and for no other that the box would not have had."""
    from shellguard.box.network import default_network
    from shellguard.ui.run.live import say

    reach, why_none = default_network(runner, text, args.shell, secret_files=secret_files, cache=cache)
    if reach == NONE and args.allow_host:
        return ",".join(args.allow_host)
    if why_none and not args.json:
        say(f"the box has no network, because {why_none}; --network public gives it one")
    return reach
