"""The AWS profile, Google Cloud project, Azure subscription and Terraform workspace."""

import configparser
import json
import os
from contextlib import suppress

from shellguard.guard.machine.commands import Command, Unknown
from shellguard.guard.machine.targets.target import Target, is_call, operand_after, option, read_settings
from shellguard.wording import quoted

_WORKSPACE = "terraform|tofu|terragrunt workspace|env"


def aws_profile(command: Command) -> Target | None:
    name = option(command, "--profile")
    if command.previous and command.previous.runs.site == command.runs.site:
        name = name or operand_after(command.previous, "aws-vault exec")
    if not name:
        name = command.variable("AWS_PROFILE") or command.variable("AWS_DEFAULT_PROFILE")
        # Keys in the environment outrank a profile that is only named there.
        if command.exported("AWS_ACCESS_KEY_ID"):
            name = command.variable("AWS_VAULT") or name
            hint = f", where the profile is {quoted(name)}" if name else ""
            return Target(f"the AWS account whose keys are in the environment{hint}", (name,))
    path = command.variable("AWS_CONFIG_FILE")
    account = ""
    with suppress(Unknown):
        profiles = _ini(command.path(path) if path else command.in_home(".aws/config"))
        section = "default" if name in ("", "default") else f"profile {name}"
        role = profiles.get(section, "role_arn", fallback="").split(":")
        account = role[4] if len(role) > 4 else profiles.get(section, "sso_account_id", fallback="")
    name = name or "default"
    return Target(
        f"the AWS profile {quoted(name)}" + (f", account {quoted(account)}" if account else ""),
        (name, account),
    )


def google_project(command: Command) -> Target | None:
    project = option(command, "--project --project_id") or command.variable("CLOUDSDK_CORE_PROJECT")
    configuration = ""
    if not project:
        folder = command.path(command.variable("CLOUDSDK_CONFIG") or command.in_home(".config/gcloud"))
        configuration = _configuration(command, folder)
        project = _project_set_earlier(command, configuration, folder) or _ini(
            os.path.join(folder, "configurations", f"config_{configuration}")
        ).get("core", "project", fallback="")
    if not project:
        return None
    source = (
        f", from the configuration {quoted(configuration)}" if configuration not in ("", "default") else ""
    )
    return Target(f"the Google Cloud project {quoted(project)}{source}", (project, configuration))


def _configuration(command: Command, folder: str) -> str:
    activated = (
        operand_after(each, "gcloud config configurations activate|create") for each in command.earlier
    )
    return (
        option(command, "--configuration")
        or command.variable("CLOUDSDK_ACTIVE_CONFIG_NAME")
        or next(filter(None, activated), "")
        or read_settings(os.path.join(folder, "active_config")).strip()
        or "default"
    )


def _project_set_earlier(command: Command, configuration: str, folder: str) -> str:
    for earlier in command.earlier:
        project = operand_after(earlier, "gcloud config set project|core/project")
        if project and _configuration(earlier, folder) == configuration:
            return project
    return ""


def azure_subscription(command: Command) -> Target | None:
    chosen = (option(each, "--subscription") for each in command.earlier if is_call(each, "az account set"))
    name = option(command, "--subscription") or next(chosen, "")
    identifier = ""
    with suppress(Unknown, ValueError, KeyError, TypeError):
        folder = command.path(command.variable("AZURE_CONFIG_DIR") or command.in_home(".azure"))
        for each in json.loads(read_settings(os.path.join(folder, "azureProfile.json")))["subscriptions"]:
            if name in (each["id"], each["name"]) if name else each["isDefault"]:
                name, identifier = str(each["name"]), str(each["id"])
                break
    return Target(f"the Azure subscription {quoted(name)}", (name, identifier)) if name else None


def _ini(path: str) -> configparser.RawConfigParser:
    sections = configparser.RawConfigParser(strict=False)
    try:
        sections.read_string(read_settings(path))
    except configparser.Error:
        raise Unknown from None
    return sections


def terraform_workspace(command: Command) -> Target:
    folder = _folder(command)
    selected = (
        name
        for each in command.earlier
        if (name := operand_after(each, f"{_WORKSPACE} select|new")) and _folder(each) == folder
    )
    data = os.path.join(folder, command.variable("TF_DATA_DIR") or ".terraform")
    name = (
        operand_after(command, f"{_WORKSPACE} delete")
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
    return command.path(option(command, "-chdir"))
