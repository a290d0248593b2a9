"""Words that start a command far more often than they start a sentence or a line of output."""

COMMANDS = frozenset(
    "ansible apt apt-get aws az bash brew bun bundle cargo cat cd chmod chown cmake composer conda cp curl"
    " deno dnf docker docker-compose dotnet echo export flutter gcloud gem gh git go gradle grep helm java"
    " kubectl ln ls make mkdir mv mvn node npm npx php pip pip3 pipx pnpm poetry psql pytest python python3"
    " rails rm rsync ruby rustup scp sed sh source ssh sudo systemctl tar terraform touch unzip uv uvx wget"
    " yarn yum zsh".split()
)


def starts_like_a_command(line: str) -> bool:
    first_word = next(iter(line.split()), "")
    return first_word in COMMANDS or first_word.startswith("./")
