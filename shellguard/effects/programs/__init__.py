"""What programs do. Each module registers handlers (`@program`) or table rows (`acts`)."""

from shellguard.effects.programs.registry import knows, names, run
from shellguard.effects.programs.shells import run_file
from shellguard.effects.programs.unlisted import run_unlisted

__all__ = ["knows", "names", "run", "run_file", "run_unlisted"]
