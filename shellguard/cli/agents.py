"""`shellguard agents`: guard the commands of coding agents.

`hook` must answer even if the rest of ShellGuard cannot be loaded, so each action imports what it needs.
"""

import argparse

from shellguard.errors import ShellGuardError
from shellguard.hooks.agents import answer
from shellguard.hooks.agents.protocols import AGENTS, Agent


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_list)
    actions = parser.add_subparsers(metavar="ACTION")
    for name, action, summary in (
        ("add", _add, "put the hook into an agent's settings"),
        ("remove", _remove, "take it out again"),
        ("hook", _hook, "judge one event on standard input, and answer in the agent's protocol"),
    ):
        command = actions.add_parser(name, help=summary)
        command.add_argument("name", metavar="NAME", choices=AGENTS, help=", ".join(AGENTS))
        command.set_defaults(action=action)
    command.add_argument("--after", action="store_true", help="the event comes after the command has run")
    # For shell-hooks/agent.sh. Its saved copies outlast an upgrade, so add to these and change nothing.
    command.add_argument("--client", metavar="FOLDER", help=argparse.SUPPRESS)
    command.add_argument("--caller", metavar="PID", type=int, help=argparse.SUPPRESS)
    command.add_argument("--also-under", metavar="POLICY", help=argparse.SUPPRESS)


def main(args: argparse.Namespace) -> int:
    args.action(args)
    return 0


def _hook(args: argparse.Namespace) -> None:
    agent = AGENTS[args.name]
    if args.after:
        answer.after_command(agent)
        return
    line = answer.before_command(agent, args.also_under, args.caller)
    if args.client:
        print(f"answer {line}", flush=True)  # the word tells an empty answer from none
        from shellguard.hooks.resident.control import follow_settings

        follow_settings(args.client)
    elif line:
        print(line)


def _list(_: argparse.Namespace) -> None:
    from shellguard.ui.terminal.prose import print_row

    for agent in AGENTS.values():
        print_row(f"{agent.name:<9}", _state_of(agent))


def _state_of(agent: Agent) -> str:
    import os

    from shellguard.hooks.agents.client import script_path
    from shellguard.setup.agents import manage
    from shellguard.ui.terminal.text import shown_path

    try:
        found = manage.guarded(agent)
    except ShellGuardError as error:
        return f"unknown: {error}"
    if not found:
        return "not guarded"
    if not (all(each.is_current for each in found) and os.path.isfile(script_path(agent))):
        return f"needs repair: shellguard agents add {agent.name}"
    files = ", ".join(shown_path(each.path) for each in found)
    obstacle = next(filter(None, (each.obstacle() for each in found)), None)
    return f"added to {files}, but {obstacle[0]}. {obstacle[1]}" if obstacle else f"guarded, in {files}"


def _add(args: argparse.Namespace) -> None:
    from shellguard.setup.agents import manage
    from shellguard.ui.terminal.prose import print_row
    from shellguard.ui.terminal.text import shown_path

    agent = AGENTS[args.name]
    settings, is_new = manage.add(agent)
    print(f"{'Added the hook to' if is_new else 'The hook is already in'} {shown_path(settings.path)}")
    caution = "asks you first" if agent.can_ask else f"is denied too, since {agent.title} cannot ask"
    print_row("", f"A danger is denied. A caution {caution}.")
    obstacle = settings.obstacle()
    if to_do := obstacle[1] if obstacle else agent.to_do * is_new:
        print_row("Still to do: ", to_do)
    print("`shellguard doctor` tests it.")


def _remove(args: argparse.Namespace) -> None:
    from shellguard.setup.agents import manage
    from shellguard.ui.terminal.text import shown_path

    agent = AGENTS[args.name]
    paths = manage.remove(agent)
    for path in paths:
        print(f"Removed the hook from {shown_path(path)}")
    print("Restart any session that is open." if paths else f"{agent.title} was not guarded.")
