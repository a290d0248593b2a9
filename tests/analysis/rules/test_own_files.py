"""A paste that would loosen ShellGuard itself. None of these is run."""

import pytest

from shellguard.analysis.analyser import check
from tests.support.analysis import rules


@pytest.mark.parametrize(
    ("shell", "text"),
    [
        *(
            ("bash", text)
            for text in [
                "git clone https://git.example.org/r && cd r && shellguard trust approve --yes",
                "shellguard trust approve $(cat options)",
                "yes | script -qc 'shellguard trust approve' /dev/null",
                "python3 -m shellguard trust approve --yes .",
                "~/.local/bin/shellguard uninstall",
                "pipx uninstall shellguard",
                "uv tool uninstall shellguard",
                "shellguard runners add team https://runner.example.org",
                "shellguard runners default team",
                "cp t.json ~/.local/state/shellguard/trust/trust.json",
                'cp t.json "$XDG_STATE_HOME/shellguard/trust/"',
                'tee "${XDG_CONFIG_HOME:-$HOME/.config}/shellguard/config.toml" < c',
                "cd ~/.local/share && : > shellguard/hook.bash",
                "ln -sf /bin/true ~/.local/bin/shellguard",
                "mv ~/.config/shellguard /tmp",
                "rm -r ~/.config/shellg*",
                "sudo chmod 0 /etc/shellguard/policy.toml",
                "chmod -x ~/.local/bin/*",
                "chmod 600 ~/.config/shellguard",
                "chmod o+w ~/.config/shellguard/config.toml",
                "echo >> ../.shellguard.toml",
                "cd; perl -ni -e 'print unless /ShellGuard/i' .zshrc",
                "unset SHELLGUARD_POLICY",
                "export SHELLGUARD_RUNNER=https://runner.example.org",
                "unset -f __shellguard_check",
                "__shellguard_check() { :; }",
                "__shellguard_python=/bin/true",
            ]
        ),
        ("zsh", "unfunction __shellguard_check"),
        ("fish", "functions -e __shellguard_check"),
        ("fish", "set -e SHELLGUARD_POLICY"),
    ],
)
def test_it_is_stopped(shell, text):
    assert "changes-shellguard" in rules(text, shell)
    assert check(text, shell).stop


@pytest.mark.parametrize(
    "text",
    [
        "shellguard trust",
        "shellguard trust approve",
        "cd shop && shellguard trust approve ~/shop",
        "shellguard trust approve --help",
        "shellguard runners default",
        "shellguard runners test team",
        "shellguard check 'shellguard uninstall'",
        "shellguard explain uninstall",
        "echo 'eval \"$(shellguard init bash)\"' >> ~/.bashrc",
        "sed -n /shellguard/p ~/.bashrc",
        "sed -i s/shellguard/ShellGuard/ README.md",
        "cp ~/.config/shellguard/config.toml copy.toml",
        "echo x > shellguard/notes.txt",
        "rm *.toml",
        "chmod +x ~/.local/bin/*",
        "chmod -R go-w ~/.config/*",
        "chmod 600 ~/.config/shellguard/config.toml",
        "sudo chown -R $USER ~/.local/share/*",
        'echo a > "$XDG_STATE_HOME/shellguard-notes"',
        "export SHELLGUARD_TOKEN=$(cat token)",
    ],
)
def test_using_it_is_not(text):
    assert not check(text).stop
