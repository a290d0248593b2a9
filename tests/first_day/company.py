"""All that the new developer finds: a laptop, a forge and a web site, each under the scratch home."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from shellguard.analysis.scan.markdown import blocks
from tests.hooks.shell.builds import required

SAMPLES = Path(__file__).parent
SAMPLE_HOST = "127.0.0.1:8000"

# The shell's PATH holds these two kinds and nothing else, so no line can reach a real sudo or kubectl.
REAL = "cat chmod cp curl git mkdir rm sh stty uname".split()
STUBS = dict.fromkeys(
    "aws brew createdb direnv docker dropdb helm jq make node npm npx pip pnpm pre-commit psql sudo".split(),
    "",
) | {
    "kubectl": '[ "$2" != use-context ] || echo "current-context: $3" > ~/.kube/config',
    "python3": "mkdir -p .venv/bin && cp ~/bin/pip .venv/bin",
    "ssh-keygen": "mkdir -p ~/.ssh && : > ~/.ssh/id_ed25519 && : > ~/.ssh/id_ed25519.pub",
}


def installer(name):
    return f'echo "{name}" >> ~/marker\n'


class Company:
    def __init__(self, home, site):
        self.home, self.site = home, site
        self.clone = home / "src/shop"
        self.guide = self._sample("SETUP.md")
        self.system_policy = home / "etc/policy.toml"
        self.environment = {"PATH": str(home / "bin"), "SHELLGUARD_POLICY": str(self.system_policy)}
        self._forge, self._colleagues_clone = home / "forge/shop.git", home / "colleague"
        site.pages |= {
            "/corp/install.sh": installer("corp"),
            "/shop/toolchain.sh": installer("toolchain"),
            "/lint/install.sh": installer("lint 1.0"),
            "/health": '{"status": "ok"}',
        }
        self._set_up_laptop()
        self._git("init", "--bare", "--initial-branch=main", self._forge)
        self._git("clone", self._forge, self._colleagues_clone)
        self.policy = self._sample("repository-policy.toml")
        self.push(
            {"SETUP.md": self.guide, ".shellguard.toml": self.policy, ".env.example": "", "db/schema.sql": ""}
        )

    @property
    def commands(self):
        """The guide as it is pasted: a block at a time, but a transcript's commands one by one."""
        pastes = []
        for block in blocks(self.guide):
            pastes += re.findall(r"^\$ (.*)", block.text, re.MULTILINE) or [block.text.strip()]
        return pastes

    @property
    def ran(self):
        """The stubs and installers that have run, in order."""
        return (self.home / "marker").read_text().splitlines()

    def push(self, files):
        for name, content in files.items():
            _write(self._colleagues_clone / name, content)
        for command in ("add .", "commit --message Update", "push origin HEAD:main"):
            self._git("-C", self._colleagues_clone, *command.split())

    def last_commit(self, branch):
        return self._git("-C", self._forge, "log", "-1", "--format=%an: %s", branch).strip()

    def _set_up_laptop(self):
        programs = self.home / "bin"
        scripts = {name: f"echo {name} >> ~/marker\n{more}" for name, more in STUBS.items()}
        scripts["shellguard"] = f'exec {shlex.quote(sys.executable)} -m shellguard "$@"'
        for name, script in scripts.items():
            _write(programs / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
        for name in REAL:
            (programs / name).symlink_to(shutil.which(required(name)))
        _write(self.home / "marker", "")
        _write(self.home / ".kube/config", "")
        _write(self.home / ".gitconfig", "[user]\nemail = developer@localhost\n")
        _write(self.system_policy, self._sample("system-policy.toml"))

    def _sample(self, name):
        return (SAMPLES / name).read_text().replace(SAMPLE_HOST, self.site.host)

    def _git(self, *arguments):
        return subprocess.run(
            ["git", "-c", "user.name=Colleague", *arguments],
            env={"HOME": str(self.home), **self.environment},
            cwd=self.home,
            check=True,
            capture_output=True,
            text=True,
        ).stdout


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
