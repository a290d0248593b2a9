"""How fast ShellGuard is, beside its peers. docs/performance.md has the method."""
