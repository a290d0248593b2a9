"""What programs do. Each is described once, in specs/."""

from shellguard.analysis.programs.spec import knows

__all__ = ["knows"]
