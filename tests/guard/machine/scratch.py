"""Files and repositories to ask about. The pastes in these tests are analysed, and never run."""

from tests.support.shop import git, judged, write

__all__ = ["facts", "git", "judged", "level", "messages", "write"]


def level(text, shell="bash", **names):
    return str(judged(text, shell, **names).level)


def messages(text, shell="bash"):
    return [finding.message for finding in judged(text, shell).findings]


def facts(text, shell="bash"):
    return [sentence for finding in judged(text, shell).findings for sentence in finding.facts]
