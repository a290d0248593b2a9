"""The Terraform or OpenTofu workspace."""

import os

from shellguard.facts.commands import Command
from shellguard.facts.targets.target import Target, operand_after, read_settings
from shellguard.facts.wording import quoted

_WORKSPACE = "terraform|tofu|tf workspace"
_VALUED = "-chdir"


def workspace(command: Command) -> Target:
    folder = _folder(command)
    selected = (
        name
        for each in command.earlier
        if (name := operand_after(each, f"{_WORKSPACE} select|new", _VALUED)) and _folder(each) == folder
    )
    data = os.path.join(folder, command.variable("TF_DATA_DIR") or ".terraform")
    name = (
        operand_after(command, f"{_WORKSPACE} delete", _VALUED)
        or command.variable("TF_WORKSPACE")
        or next(selected, "")
        or read_settings(os.path.join(data, "environment")).strip()
        or "default"
    )
    # Many teams keep a folder for each environment in place of a workspace.
    folder_name = os.path.basename(folder)
    return Target(
        f"the Terraform workspace {quoted(name)}, in the folder {quoted(folder_name)}", (name, folder_name)
    )


def _folder(command: Command) -> str:
    return command.path(command.option("-chdir"))
