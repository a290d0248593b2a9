"""A scan's result for other programs: plain JSON, and SARIF 2.1.0 for code-scanning services."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from shellguard import __version__
from shellguard.analysis.rules import RULES
from shellguard.analysis.scan import MANGLED, Remark, Scan
from shellguard.analysis.verdict import Finding

_SARIF_LEVELS = {"note": "note", "repair": "warning", "caution": "warning", "danger": "error"}


def as_json(
    scan: Scan, remarks: Sequence[Remark], policies: list[str], faults: list[str]
) -> dict[str, object]:
    return {
        "files": scan.files,
        "findings": [
            {
                "path": str(remark.path),
                "line": remark.line,
                "rule": remark.finding.rule,
                "level": remark.label,
                "message": remark.finding.message,
                "consequence": remark.finding.consequence,
                "advice": remark.finding.advice,
                "text": remark.quote,
                "repaired": remark.repaired,
                "policy": remark.finding.policy,
                "link": remark.finding.link,
                "excuse": remark.excuse,
            }
            for remark in remarks
        ],
        "unreadable": [{"path": error.path, "error": str(error)} for error in scan.unreadable],
        "policies": policies,
        "policy_errors": faults,
    }


def as_sarif(
    scan: Scan, remarks: Sequence[Remark], policies: list[str], faults: list[str]
) -> dict[str, object]:
    # GitHub ignores `suppressions`, and would open an alert for what passes.
    remarks = [remark for remark in remarks if not remark.excuse]
    examples = {remark.finding.rule: remark.finding for remark in remarks}
    rules = sorted(examples)
    notifications = [
        {"level": "error", "message": _message(str(error)), "locations": [_location(Path(error.path))]}
        for error in scan.unreadable
    ]
    notifications += [{"level": "error", "message": _message(fault)} for fault in faults]
    run = {
        "tool": {
            "driver": {
                "name": "ShellGuard",
                "version": __version__,
                "rules": [_rule(examples[name]) for name in rules],
            }
        },
        "invocations": [
            {"executionSuccessful": not notifications, "toolExecutionNotifications": notifications}
        ],
        "results": [_result(remark, rules) for remark in remarks],
        "properties": {"policies": policies},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule(finding: Finding) -> dict[str, object]:
    """Mangled text and a team's rules have no page, so a finding speaks for them."""
    name, rule = finding.rule, RULES.get(finding.rule)
    own = finding.consequence if name == MANGLED else f"It {finding.message}. {finding.consequence}"
    page, advice = (rule.page, rule.advice) if rule else (own, finding.advice)
    return {
        "id": name,
        "shortDescription": {"text": name.replace("-", " ")},
        "fullDescription": {"text": page},
        "help": {"text": advice or page},
        **({"helpUri": quote(finding.link, safe="%/:?#&=@+,;")} if finding.link else {}),
    }


def _result(remark: Remark, rules: list[str]) -> dict[str, object]:
    finding = remark.finding
    sentences = [
        f"This {finding.message}.",
        finding.consequence,
        remark.repaired and f"It was likely meant as: {remark.repaired}",
        finding.policy and f"From the policy in {finding.policy}.",
    ]
    return {
        "ruleId": remark.finding.rule,
        "ruleIndex": rules.index(remark.finding.rule),
        "level": _SARIF_LEVELS[remark.label],
        "message": _message(" ".join(filter(None, sentences))),
        "locations": [_location(remark.path, region={"startLine": remark.line})],
    }


def _message(words: str) -> dict[str, str]:
    """SARIF reads [text](target) as a link, and {0} as a placeholder."""
    return {"text": words.translate(str.maketrans({"[": r"\[", "]": r"\]", "{": "{{", "}": "}}"}))}


def _location(path: Path, **more: object) -> dict[str, object]:
    if path.is_relative_to(Path.cwd()):  # services match paths from the checkout's root
        path = path.relative_to(Path.cwd())
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path))
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, **more}}
