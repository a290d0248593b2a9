"""The Python side of the hooks for bash, zsh and fish, whose source is in shell-hooks/."""
