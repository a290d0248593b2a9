"""Which policy a finding came from."""

import os

from shellguard.verdict import Finding


def attribution(finding: Finding) -> str:
    """Empty for a finding that is ShellGuard's own. Make it printable before showing it."""
    if finding.policy is None:
        return ""
    source = f"From the policy in {with_tildes(finding.policy)}"
    return f"{source}; see {finding.link}" if finding.link else source


def with_tildes(words: str) -> str:
    """Paths in the user's home, as the user would write them."""
    home, padded = os.path.expanduser("~"), f" {words}/"
    for spelling in (os.path.realpath(home), home.rstrip("/")):  # a policy goes by its real path
        if spelling.strip("/"):
            padded = padded.replace(f" {spelling}/", " ~/")
    return padded[1:-1]
