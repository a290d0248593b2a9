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
