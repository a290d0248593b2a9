"""What programs do. Each module registers handlers (`@program`) or table rows (`acts`)."""

from shellguard.analysis.programs.handlers.shells import run_file
from shellguard.analysis.programs.handlers.unlisted import run_unlisted
from shellguard.analysis.programs.registry import knows, names, run

__all__ = ["knows", "names", "run", "run_file", "run_unlisted"]
