"""The observations as JSON. A list that the runner cannot observe is null, never empty."""

from shellguard.reports.decoys import Reading
from shellguard.reports.evidence import Evidence, Host, Program
from shellguard.reports.expectation import Expectation
from shellguard.supervisor.protocol import FileChange


def observed_lists(evidence: Evidence, readings: list[Reading], expected: Expectation) -> dict[str, object]:
    def if_observed(what: str, entries: list[object]) -> list[object] | None:
        return entries if entries or evidence.sees(what) else None

    taken = [*(each.path for each in readings if not each.by_owner), *(each.path for each in evidence.leaks)]
    return {
        "processes": if_observed("processes", [*map(_program, evidence.programs.values())]),
        "files": if_observed("files", [*map(_file, evidence.files.values())]),
        "network": if_observed("network", [_host(each, expected) for each in evidence.hosts.values()]),
        "decoys": if_observed("decoys", [*dict.fromkeys(taken)]),
        "decoy_reads": if_observed("decoys", [*map(_reading, readings)]),
    }


def _program(program: Program) -> object:
    return {
        "argv": list(program.argv),
        "id": program.id,
        "parent": program.parent.id if program.parent else 0,
        "path": program.path,
        "exit_code": program.exit_code,
    }


def _file(change: FileChange) -> object:
    mode = None if change.mode is None else f"{change.mode:04o}"
    return {key: value for key, value in change._asdict().items() if key != "kept_at"} | {"mode": mode}


def _host(host: Host, expected: Expectation) -> object:
    return {
        "host": host.host,
        "port": host.port,
        "allowed": host.allowed,
        "reason": host.reason,
        "requests": list(host.requests),
        "predicted": expected.names(host.host),
    }


def _reading(reading: Reading) -> object:
    process = reading.program.id if reading.program else 0 if reading.reader else None
    return {"path": reading.path, "process": process, "by_its_own_tool": reading.by_owner}
