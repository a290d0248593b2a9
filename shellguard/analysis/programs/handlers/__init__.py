"""How data flows through a program, where rows in its spec cannot say it."""
