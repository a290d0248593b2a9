"""The `just` command runner."""
