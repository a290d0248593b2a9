"""What everyday programs are for. Their effects say the rest, and whatever is at stake."""

from shellguard.analysis.explain.purposes import files, git, packages, services, shell
from shellguard.analysis.explain.purposes.table import Purpose, has_subcommands, purpose_of

__all__ = ["Purpose", "files", "git", "has_subcommands", "packages", "purpose_of", "services", "shell"]
