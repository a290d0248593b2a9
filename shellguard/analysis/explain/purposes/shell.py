"""The shell's own commands, and programs that look after this machine."""

from shellguard.analysis.explain.purposes.table import (
    IF_NEW,
    IMPOSSIBLE,
    LOOKS,
    POSSIBLE,
    THIS_SHELL,
    UNKNOWN,
    does,
)

does("cd pushd", THIS_SHELL, "moves to the folder {path}")
does("cd", THIS_SHELL, "moves to your home folder", unless=".")
does("cd pushd popd", THIS_SHELL, "moves back to an earlier folder")
does("export", THIS_SHELL, "passes {all} on to the programs that this shell starts")
does("alias", THIS_SHELL, "defines a short name for a command")
does("unalias", THIS_SHELL, "forgets a short name for a command")
does("set", THIS_SHELL, {"-e": "has this shell close at the first command that fails"}, unless="^[A-Z]")
does("set setopt unsetopt shopt ulimit umask", THIS_SHELL, "changes this shell's options or variables")
does("unset local declare typeset readonly shift", THIS_SHELL, "changes this shell's variables")
does("read", THIS_SHELL, "reads a line into a variable")
does("hash rehash", THIS_SHELL, "has this shell look for programs afresh")
does("trap", THIS_SHELL, "sets what this shell does when it ends or is interrupted")
does(
    "source .",
    UNKNOWN,
    "runs the commands in {path} inside this shell",
    unless=r"/bin/activate(?:\.fish)?$",
)
does("source .", UNKNOWN, "runs {path} inside this shell, usually to switch to a project's own Python")
does("deactivate", THIS_SHELL, "leaves the project's own Python")
does("eval", UNKNOWN, "runs its arguments as commands inside this shell")
does("exit logout", IMPOSSIBLE, "closes this shell")
does("return break continue", LOOKS, "leaves the function, the loop or this round of it")
does(
    "test [",
    LOOKS,
    {
        "-d": "tests whether the folder {path -d} exists",
        "-f|-e": "tests whether {path -f|-e} exists",
        "": "tests a condition",
    },
    valued="-d -f -e",
)
does("true :", LOOKS, "does nothing, and counts as a success")
does("false", LOOKS, "does nothing, and counts as a failure")
does("sleep wait", LOOKS, "waits")
does("echo printf", LOOKS, "prints text")
does("clear", LOOKS, "clears the screen")
does("history", LOOKS, "lists the commands that you have run", unless=r"^\D")
does("command", LOOKS, {"-v|-V": "says whether {all} is installed, and where"})
does("which type whereis", LOOKS, "says where {all} is installed")
does("env printenv", LOOKS, "prints this shell's environment variables")
does("sudo doas", UNKNOWN, {"-i|-s": "starts a shell as root, in which every command has root's powers"})
does(
    "sh bash zsh dash ksh fish",
    UNKNOWN,
    {
        "-c": "starts a shell for the commands in quotes",
        "!-s": "runs the script {path}",
        "": "starts a shell",
    },
    valued="-o",
)
does("man info tldr", LOOKS, "shows a manual page")

does("whoami id groups", LOOKS, "says who you are on this machine")
does("uname arch sw_vers lsb_release nproc lscpu uptime", LOOKS, "says what kind of machine this is")
does("date hostname", LOOKS, "reports on this machine", unless=r"^[^-+]|^-[sF]|^--(?:set|file)")
does("ps pgrep top htop", LOOKS, "lists running programs")
does("df du free", LOOKS, "says how much space or memory is used")
does("lsof netstat", LOOKS, "lists open files or ports, and the programs that hold them")
does("journalctl", LOOKS, "shows the system's log", unless="^--(?:vacuum|rotate|flush|setup)")
does("kill killall pkill", IMPOSSIBLE, "signals running programs, mostly to end them")
does("newgrp", THIS_SHELL, "starts a shell in which your membership of the group {} counts")
does("chsh", POSSIBLE, "changes which shell you get when you log in")
does("crontab", LOOKS, {"-l": "lists your scheduled commands"})
does("crontab", POSSIBLE, {"-e": "opens your scheduled commands in an editor"})
does("systemctl", LOOKS, {"status|is-active|is-enabled|list-*|cat|show": "reports on services"})
does(
    "systemctl",
    POSSIBLE,
    {
        "enable --now": "starts the service {all}, now and whenever the machine starts",
        "enable": "has the service {all} start with the machine",
        "disable": "stops the service {all} from starting with the machine",
        "start": "starts the service {all}",
        "stop": "stops the service {all}",
        "restart|reload": "has the service {all} start afresh",
        "daemon-reload": "has systemd read its services' files again",
    },
)
does("defaults", LOOKS, {"read": "shows macOS settings"})
does("defaults", IF_NEW, {"write": "changes a macOS setting of {}"})
does("xcode-select", POSSIBLE, {"--install": "installs Apple's compilers and git"})
does("direnv", POSSIBLE, {"allow": "lets this folder's .envrc run whenever you enter the folder"})
does("direnv", LOOKS, {"hook": "prints the shell code that turns direnv on"})
