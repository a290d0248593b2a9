"""Which policy a finding came from."""

import os

from shellguard.verdict import Finding


def attribution(finding: Finding) -> str:
    """Empty for a finding that is ShellGuard's own. Make it printable before showing it."""
    if finding.policy is None:
        return ""
    home = os.path.expanduser("~").rstrip("/")
    is_at_home = home and finding.policy.startswith(f"{home}/")
    file = f"~{finding.policy.removeprefix(home)}" if is_at_home else finding.policy
    return f"From the policy in {file}" + (f"; see {finding.link}" if finding.link else "")
