"""`shellguard init`: print the hook for a shell."""

import argparse
import os
import sys

from shellguard.analysis.text import SHELLS
from shellguard.hooks.shell.source import hook_for
from shellguard.setup.install.installation import running_folder
from shellguard.setup.install.saved_hook import save_hook


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=SHELLS)
    parser.epilog = (
        'In bash or zsh: eval "$(shellguard init bash)", with that shell\'s name. '
        "In fish: shellguard init fish | source."
    )


def main(args: argparse.Namespace) -> int:
    sys.stdout.buffer.write(os.fsencode(hook_for(args.shell)))
    if folder := running_folder():
        save_hook(folder, args.shell)
    return 0
