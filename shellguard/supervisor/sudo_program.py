"""A box's `sudo`, `doas` and `su`. This file runs inside the box, on its Python, which can be as old as 3.7.

It grants nothing. It adds a seccomp filter under which the kernel answers 0 when asked for a user or group
id, and then becomes the command. So the terminal, signals and the exit status need no relaying.
"""

from __future__ import annotations

import os
import pwd
import sys

_TAKE_A_VALUE = {
    "-u": "--user", "-g": "--group", "-p": "--prompt", "-D": "--chdir", "-C": "--close-from",
    "-U": "--other-user", "-T": "--command-timeout", "-r": "--role", "-t": "--type", "-R": "--chroot",
}  # fmt: skip
_SWITCHES = {
    "-i": "--login", "-s": "--shell", "-E": "--preserve-env", "-H": "--set-home", "-l": "--list",
    "-v": "--validate", "-k": "--reset-timestamp", "-K": "--remove-timestamp", "-V": "--version",
    "-h": "--help", "-b": "--background", "-e": "--edit", "-n": "--non-interactive", "-S": "--stdin",
    "-A": "--askpass", "-B": "--bell", "-P": "--preserve-groups", "-N": "--no-update",
}  # fmt: skip
_SU_TAKE_A_VALUE = {"-c": "--command", "-s": "--shell", "-g": "--group", "-w": "--whitelist-environment"}
_SU_SWITCHES = {"-l": "--login", "-m": "--preserve-environment", "-p": "--preserve-environment"}
_NEED_NO_COMMAND = {"--validate", "--reset-timestamp", "--remove-timestamp"}
_KEPT = ("TERM", "COLORTERM", "DISPLAY", "LANG", "LANGUAGE", "LS_COLORS", "PS1", "TZ")
_USAGE = "usage: sudo [-EHbiklnsv] [-D directory] [-u user] [VAR=value] [command [arg ...]]"
_SET_MODE_FILTER, _BYTES_IN_A_STEP = 1, 8


class Refusal(Exception):
    pass


def main(seccomp_call: int, root_filter: bytes, box_variables: dict[str, str]) -> None:
    """`box_variables` are what the paste started with. Some lead to the proxy, so all are kept."""
    name = os.path.basename(sys.argv[0])
    try:
        options, words = _as_sudo(sys.argv[1:]) if name == "su" else _parse_sudo(sys.argv[1:])
        if _only_answers(options, words, box_variables["PATH"]):
            return
        user = _account(options.get("--user", "root"))
        environment = _environment(options, user, words, box_variables)
        while words and "=" in words[0][1:] and "/" not in words[0].partition("=")[0]:
            variable, _, value = words.pop(0).partition("=")
            environment[variable] = value
        program, arguments = _command(options, words)
        if "--chdir" in options or ("--login" in options and os.path.isdir(environment["HOME"])):
            os.chdir(options.get("--chdir", environment["HOME"]))
        if user.pw_uid == 0 and os.getuid() != 0:
            _become_root(seccomp_call, root_filter)
        if "--background" in options and os.fork():
            return
        _execute(_find(program, box_variables["PATH"]), arguments, environment)
    except OSError as error:
        sys.exit(f"{name}: {error.filename}: {error.strerror}")
    except (Refusal, ImportError) as error:
        sys.exit(f"{name}: {error}")


def _take_options(
    words: list[str], with_value: dict[str, str], switches: dict[str, str], options: dict[str, str]
) -> None:
    """Moves them from the start of `words` into `options`, by their long names."""
    while words and words[0].startswith("-") and words[0] not in ("-", "--"):
        word = words.pop(0)
        if word.startswith("--"):
            option, _, value = word.partition("=")
            is_whole = "=" in word or option not in with_value.values()
        else:
            option, value = with_value.get(word[:2]) or switches.get(word[:2], word[:2]), word[2:]
            is_whole = bool(value) or word[:2] not in with_value
            if value and word[:2] not in with_value:
                words.insert(0, f"-{value}")
                value = ""
        if option not in (*with_value.values(), *switches.values()):
            raise Refusal(f"unrecognized option '{option}'")
        if not (is_whole or words):
            raise Refusal(f"option '{option}' requires an argument")
        options[option] = value if is_whole else words.pop(0)


def _parse_sudo(words: list[str]) -> tuple[dict[str, str], list[str]]:
    options: dict[str, str] = {}
    settings = []
    _take_options(words, _TAKE_A_VALUE, _SWITCHES, options)
    while words and "=" in words[0] and words[0].partition("=")[0].isidentifier():  # options can follow
        settings.append(words.pop(0))
        _take_options(words, _TAKE_A_VALUE, _SWITCHES, options)
    return options, settings + (words[1:] if words[:1] == ["--"] else words)


def _as_sudo(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """What sudo would be given for this `su`, whose options can stand anywhere."""
    given: dict[str, str] = {}
    operands: list[str] = []
    while words and words[0] != "--":
        if words[0] == "-":
            words[0] = "--login"
        elif not words[0].startswith("-"):
            operands.append(words.pop(0))
        _take_options(words, _SU_TAKE_A_VALUE, _SU_SWITCHES, given)
    user, *arguments = [*operands, *words[1:]] or ["root"]
    command = [given.get("--shell", "/bin/bash"), *["-l"] * ("--login" in given)]
    command += ["-c", given["--command"]] if "--command" in given else []
    if "--login" in given:
        home = _account(user).pw_dir
        return {"--user": user, "--chdir": home if os.path.isdir(home) else "."}, command + arguments
    home_too = {} if "--preserve-environment" in given else {"--set-home": ""}
    return {"--user": user, "--preserve-env": "", **home_too}, command + arguments


def _only_answers(options: dict[str, str], words: list[str], path: str) -> bool:
    if "--version" in options:
        print("Sudo version 1.9.13")
    elif "--help" in options:
        print(_USAGE)
    elif "--list" in options and words:
        print(_find(words[0], path), *words[1:])
    elif "--list" in options:
        print(f"User {_account(f'#{os.getuid()}').pw_name} may run the following commands on this host:")
        print("    (ALL : ALL) NOPASSWD: ALL")
    else:
        return not words and not _NEED_NO_COMMAND.isdisjoint(options)
    return True


def _account(name: str) -> pwd.struct_passwd:
    """One that the box lacks, such as postgres, is made up: the user's machine may have it."""
    try:
        return pwd.getpwuid(int(name[1:])) if name.startswith("#") else pwd.getpwnam(name)
    except (KeyError, ValueError):
        number, home = (0, "/root") if name in ("root", "#0") else (-1, "/nonexistent")
        return pwd.struct_passwd((name, "x", number, number, "", home, "/bin/bash"))


def _environment(
    options: dict[str, str], user: pwd.struct_passwd, words: list[str], box_variables: dict[str, str]
) -> dict[str, str]:
    """As with Debian's sudoers: `env_reset` and `secure_path`."""
    kept = {*_KEPT, *box_variables, *options.get("--preserve-env", "").split(",")}
    keeps_all = options.get("--preserve-env") == "" and "--login" not in options
    environment = {
        name: value
        for name, value in os.environ.items()
        if (keeps_all or name in kept or name.startswith("LC_")) and name not in ("UID", "EUID")
    }
    if not keeps_all or "--set-home" in options or "HOME" not in environment:
        environment["HOME"] = user.pw_dir
    if "PATH" not in options.get("--preserve-env", "").split(","):
        environment["PATH"] = box_variables["PATH"]
    if user.pw_uid == 0 or os.getuid() == 0:
        # bash 5.3 asks with getresuid, which a filter cannot answer. Every bash believes these.
        environment.update(UID="0", EUID="0")
    environment.setdefault("SHELL", "/bin/bash")
    environment.update(
        USER=user.pw_name,
        LOGNAME=user.pw_name,
        SUDO_USER=_account(f"#{os.getuid()}").pw_name,
        SUDO_UID=str(os.getresuid()[0]),  # the owner of the box's files, whom git then trusts
        SUDO_GID=str(os.getresgid()[0]),
        SUDO_COMMAND=" ".join(words)[:4096],
    )
    return environment


def _command(options: dict[str, str], words: list[str]) -> tuple[str, list[str]]:
    """The program to look for, and its whole `argv`."""
    if "--login" in options or "--shell" in options:
        shell = "/bin/bash" if "--login" in options else os.environ.get("SHELL", "/bin/bash")
        line = " ".join("".join(map(_escaped, word)) or "''" for word in words)
        return shell, [shell, *["--login"] * ("--login" in options), *["-c", line] * bool(words)]
    if not words:
        raise Refusal(_USAGE)
    if "--edit" in options:
        words = [*(os.environ.get("EDITOR", "").split() or ["editor"]), *words]
    return words[0], words


def _escaped(character: str) -> str:
    """sudo leaves `$` for the shell to expand."""
    return character if character.isalnum() or character in "_-$" else f"\\{character}"


def _find(program: str, path: str) -> str:
    choices = [program] if "/" in program else [f"{folder}/{program}" for folder in path.split(":")]
    for choice in choices:
        if os.path.isfile(choice) and os.access(choice, os.X_OK):
            return choice
    raise Refusal(f"{program}: command not found")


def _become_root(seccomp_call: int, root_filter: bytes) -> None:
    import ctypes
    import struct

    steps = ctypes.create_string_buffer(root_filter)
    header = struct.pack("HP", len(root_filter) // _BYTES_IN_A_STEP, ctypes.addressof(steps))
    if ctypes.CDLL(None).syscall(*map(ctypes.c_long, (seccomp_call, _SET_MODE_FILTER, 0)), header):
        raise Refusal("the kernel refused the filter that makes a command root")


def _execute(path: str, arguments: list[str], environment: dict[str, str]) -> None:
    import errno
    import signal

    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execve(path, arguments, environment)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        os.execve("/bin/sh", ["sh", path, *arguments[1:]], environment)  # a script without `#!`
