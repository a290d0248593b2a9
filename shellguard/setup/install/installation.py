"""The folder that install.sh fills, and the record in it of what was changed elsewhere.

bin/shellguard   the command; ~/.local/bin/shellguard is a link to it
env              a link to the environment in use, so that a new one takes over in one step
env-XXXXXXXX/    that environment; or a link to `env`, where open shells may still use an earlier one's name
hook.SHELL       the hook, saved for new shells to load
installed.json   the record
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from shellguard.analysis.text import SHELLS, Shell
from shellguard.errors import ShellGuardError
from shellguard.files import acquire_lock, write_private, xdg_folder
from shellguard.locations import ENVIRONMENT_LINK, stable_prefix
from shellguard.setup.install.rc_file import Addition, add_block, block_for
from shellguard.setup.install.saved_hook import saved_hook
from shellguard.setup.install.shells import shells_by_rc_file
from shellguard.ui.terminal.text import shown_path

_RECORD = "installed.json"
_RECORD_VERSION = 1
# Not by -m, which loads more of the standard library.
_COMMAND = """\
#!/bin/sh
python={python}
[ -x "$python" ] && exec "$python" -I -c 'from shellguard.cli import run_and_exit; run_and_exit()' "$@"
echo "shellguard: its Python is gone, so pastes are not checked. Run install.sh again." >&2
exit 3
"""


def command_link() -> Path:
    return Path.home() / ".local" / "bin" / "shellguard"


def running_folder() -> Path | None:
    """The installation's folder, if this Python is the one that it has in use."""
    prefix = Path(stable_prefix())
    return prefix.parent if prefix.name == ENVIRONMENT_LINK and (prefix.parent / _RECORD).exists() else None


@dataclass
class Installation:
    folder: Path
    extras: set[str] = field(default_factory=set)
    additions: dict[Path, Addition] = field(default_factory=dict)
    made_folders: set[Path] = field(default_factory=set)

    @classmethod
    def find(cls) -> Self:
        """The one that exists, even if XDG_DATA_HOME has changed since; or else where a new one goes."""
        usual = xdg_folder("DATA")
        running = Path(sys.prefix).parent
        linked = command_link().readlink().parent.parent if command_link().is_symlink() else usual
        for folder in (running, linked, usual):
            if (folder / _RECORD).exists():
                return cls._load(folder)
        return cls(usual)

    @classmethod
    def _load(cls, folder: Path) -> Self:
        path = folder / _RECORD
        try:
            record = json.loads(path.read_bytes())
            if record["version"] != _RECORD_VERSION:
                raise ShellGuardError(
                    f"{shown_path(path)} is from a newer ShellGuard. Uninstall with that one."
                )
            additions = {Path(name): Addition(**added) for name, added in record["rc_files"].items()}
            return cls(folder, set(record["extras"]), additions, set(map(Path, record["made_folders"])))
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise ShellGuardError(
                f"cannot read {shown_path(path)} ({error}). Delete it and try again."
            ) from error

    def save(self) -> None:
        record = {
            "version": _RECORD_VERSION,
            "extras": sorted(self.extras),
            "rc_files": {str(path): added._asdict() for path, added in self.additions.items()},
            "made_folders": sorted(map(str, self.made_folders)),
        }
        write_private(self.folder / _RECORD, json.dumps(record, indent=2).encode() + b"\n")

    @property
    def command(self) -> Path:
        return self.folder / "bin" / "shellguard"

    @property
    def environment(self) -> Path:
        return self.folder / ENVIRONMENT_LINK

    @property
    def exists(self) -> bool:
        return self.environment.is_symlink()

    def make_folder(self, folder: Path) -> None:
        missing = {path for path in (folder, *folder.parents) if not path.exists()}
        folder.mkdir(parents=True, exist_ok=True)
        self.made_folders |= missing

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.make_folder(self.folder)
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            with suppress(OSError):  # NFS cannot lock a folder
                if not acquire_lock(descriptor):
                    raise ShellGuardError("another install.sh is running. Wait for it to end.")
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def new_environment(self) -> Iterator[Path]:
        """An empty folder to fill. It replaces the environment in use only if nothing is raised."""
        fresh = Path(tempfile.mkdtemp(prefix="env-", dir=self.folder))
        try:
            yield fresh
            named = self._environment_named_in_hooks()
            self.adopt(Path(fresh.name))
            if named:
                named.rename(named.with_suffix(".old"))
                named.symlink_to(ENVIRONMENT_LINK)
        finally:
            in_use = self.environment.resolve()
            _remove_trees(path for path in self.folder.glob("env-*") if path.resolve() != in_use)
            if not self.exists:
                self._remove_empty_folders()

    def _environment_named_in_hooks(self) -> Path | None:
        """With a framework Python, the first release's hooks name the environment, not its link."""
        if not (self.exists and self.environment.exists() and os.access(self.command, os.X_OK)):
            return None
        in_use = self.folder / self.environment.readlink()
        hook = subprocess.run([self.command, "init", "bash"], capture_output=True, check=False).stdout
        return in_use if os.fsencode(f"/{in_use.name}/bin/python") in hook else None

    def adopt(self, environment: Path) -> None:
        """Put `environment` in use, in one step."""
        self.make_folder(self.command.parent)
        link = self.folder / "env.new"
        link.unlink(missing_ok=True)
        link.symlink_to(environment)
        link.replace(self.environment)
        python = shlex.quote(str(self.environment / "bin" / "python"))
        write_private(self.command, os.fsencode(_COMMAND.format(python=python)), mode=0o755)

    def link_command(self) -> bool:
        """Whether the link is ours now; another program's file is never replaced."""
        if not os.path.lexists(command_link()):
            self.make_folder(command_link().parent)
            command_link().symlink_to(self.command)
        return self._owns_link()

    def save_hook(self, shell: Shell) -> None:
        """`init` does that, and it has to be the new environment's."""
        subprocess.run([self.command, "init", shell], capture_output=True, check=False)

    def add_block(self, rc_file: Path, block: str) -> None:
        self.make_folder(rc_file.parent)
        self.additions[rc_file] = add_block(rc_file, block, self.additions.get(rc_file))

    def possible_blocks(self) -> dict[Path, Addition]:
        """Beside the recorded ones, a block can have come by hand, or with dotfiles from another machine."""
        return self.additions | {
            path: Addition(block_for(readers, self.command.parent))
            for path, readers in shells_by_rc_file(list(SHELLS)).items()
            if path not in self.additions
        }

    def remove(self) -> None:
        # Stopped half-way, this would leave files behind and no command to finish with.
        for interruption in (signal.SIGHUP, signal.SIGINT):
            signal.signal(interruption, signal.SIG_IGN)
        if self._owns_link():
            command_link().unlink()
        hooks = [saved_hook(self.folder, shell) for shell in SHELLS]
        for path in (self.command, self.environment, self.folder / _RECORD, *hooks):
            path.unlink(missing_ok=True)
        drafts = [*self.folder.glob(".new-*"), *self.folder.glob("bin/.new-*")]  # of writes that were cut off
        _remove_trees([*self.folder.glob("env-*"), *drafts])
        self._remove_empty_folders()

    def _owns_link(self) -> bool:
        return command_link().is_symlink() and command_link().readlink() == self.command

    def _remove_empty_folders(self) -> None:
        for folder in sorted({self.folder, self.command.parent, *self.made_folders}, reverse=True):
            with suppress(OSError):
                folder.rmdir()


def _remove_trees(folders: Iterable[Path]) -> None:
    for folder in list(folders):
        if folder.is_symlink():
            folder.unlink()
        else:
            shutil.rmtree(folder, ignore_errors=True)
