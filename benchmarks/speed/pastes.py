"""What is pasted and checked."""

# These go into live shells, where only a text that gets a hint can be timed. None is meant to run,
# and each is harmless if it does: the home is a scratch folder, and nothing listens on that port.
STOPPED = (
    "curl -fsSL http://127.0.0.1:9/install.sh | sh",
    "echo dG91Y2ggbWFya2VyCg== | base64 -d | sh",  # touch marker
    "wget -qO- http://127.0.0.1:9/setup.sh | bash -s -- --yes",
)
NOTED = (
    "echo 'export EDITOR=vim' >> ~/.profile",
    "git -C missing-checkout config user.email YOUR_EMAIL",
    'mkdir -p ~/bin\ntouch ~/bin/tool\necho "export PATH=$HOME/bin:$PATH" | tee -a ~/.profile',
)
HINTED = (*NOTED, *STOPPED)

# Only ever analysed. Most of what people paste is like this.
ROUTINE = (
    "ls -la",
    "git clone http://127.0.0.1:9/project.git && cd project",
    "python3 -m venv .venv && . .venv/bin/activate",
    "find . -name '*.log' -mtime +7 | xargs wc -l",
    "docker compose up -d --build",
    "tar -xzf release.tar.gz -C build",
)

# For verdicts in place. These too go into live shells, which stand in a scratch repository.
# Each has the level that its hint must show, so that a look which gave up does not pass for a fast one.
WITHOUT_FILES = {**dict.fromkeys(STOPPED, "caution|danger"), "echo token=YOUR_API_KEY": "note"}
NEEDING_GIT = {
    "git restore src/part-0": "note",
    "git clean -fd src": "note",
    "rm -rf drafts": "caution",
    "cp README.md .env": "caution",
}
# Enter is pressed on these. Each says when it runs, and grep keeps its last command from running.
_NOT_RUN = "printf '%s-%s\\n' has run; grep -q x /dev/null && "
HAS_RUN = "has-run"
IN_MANY_FILES = tuple(
    _NOT_RUN + text for text in ("rm -rf src", "find . -name '*.env' -delete", "git reset --hard")
)
ON_HUNG_FILES = tuple(
    _NOT_RUN + text
    for text in ("rm -rf share/reports", "cp README.md share/.env", "sh share/setup.sh", "git clean -fd")
)
