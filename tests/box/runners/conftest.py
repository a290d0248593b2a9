from tests.box.conftest import e2b, podman, shellguard, sleeper, sshd

__all__ = ["e2b", "podman", "shellguard", "sleeper", "sshd"]
