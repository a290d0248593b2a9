#!/bin/sh
# Installs ShellGuard for this user: see docs/install.md.
# This only finds a Python. The installer proper is shellguard/cli/install.py, with shellguard/setup/install/.
set -eu

fail() {
    printf '%s\n' "$@" >&2
    exit 2
}

# Prints the path of the Python that the arguments start, if it is new enough.
locate() {
    "$@" -I -c 'import sys; sys.exit(1) if sys.version_info < (3, 11) else print(sys.executable)'
}

find_python() {
    for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11; do
        locate "$name" 2>/dev/null && return
    done
    command -v uv >/dev/null || return
    echo "No Python 3.11 or later is on PATH, so uv will find or download one." >&2
    locate uv run --no-project --python '>=3.11' python
}

checkout=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
[ -f "$checkout/shellguard/cli/install.py" ] ||
    fail "install.sh: this works only inside a checkout of ShellGuard. Clone it, then run ./install.sh there."

python=$(find_python) || fail \
    "install.sh: ShellGuard needs Python 3.11 or later. Get one, then run this again:" \
    "  macOS          brew install python" \
    "  Ubuntu 22.04   sudo apt install python3.11 python3.11-venv" \
    "  Fedora, RHEL   sudo dnf install python3.11" \
    "  anywhere       install uv (https://docs.astral.sh/uv/), which fetches one without root"

exec "$python" -I -S -B -c '
import sys
sys.path.insert(0, sys.argv.pop(1))
from shellguard.cli import main
sys.exit(main())' "$checkout" install "$@"
