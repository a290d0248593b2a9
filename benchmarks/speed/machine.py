"""What a run was measured on."""

import platform
import re
import shutil
import subprocess
from os import cpu_count
from pathlib import Path

from benchmarks.speed.lab import SHELLS


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    system = platform.freedesktop_os_release().get("PRETTY_NAME", "Linux")
    kernel = ".".join(platform.release().split(".")[:2])
    return f"{cpu_count()} cores of {model[1] if model else platform.machine()}, {system}, Linux {kernel}"


def versions() -> list[str]:
    tools = filter(shutil.which, (*SHELLS, "bwrap", "strace", "podman"))
    return [f"Python {platform.python_version()}", *(f"{tool} {_version(tool)}" for tool in tools)]


def _version(tool: str) -> str:
    said = subprocess.run([tool, "--version"], capture_output=True, text=True, check=False).stdout
    found = re.search(r"\d+(\.\d+)+", said)
    return found[0] if found else "of an unknown version"
