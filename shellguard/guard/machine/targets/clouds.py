"""The AWS profile, Google Cloud project, Azure subscription and Terraform workspace."""

import os

from shellguard.analysis.effects.values import HOLE
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.targets.client import Client
from shellguard.guard.machine.targets.target import Target, label
from shellguard.guard.machine.targets.tool_files import setting

_WORKSPACE = "terraform|tofu|terragrunt workspace|env"


def aws_profile(client: Client) -> Target:
    name = client.option("--profile") or _vault_profile(client)
    if not name:
        name = client.variable("AWS_PROFILE") or client.variable("AWS_DEFAULT_PROFILE")
        # Keys in the environment outrank a profile that is only named there.
        if client.command.exported("AWS_ACCESS_KEY_ID"):
            name = client.variable("AWS_VAULT") or name
            what = "the AWS account whose keys are in the environment"
            return Target(what + label(", where the profile is", name), (name,))
    name = name or "default"
    what = label("the AWS profile", name)
    try:
        config = client.files.text(
            client.path(client.variable("AWS_CONFIG_FILE") or client.in_home(".aws/config"))
        )
    except Unknown:
        return Target(what, (name, HOLE))
    section = name if name == "default" else f"profile {name}"
    role = setting(config, "role_arn", section).split(":")
    account = role[4] if len(role) > 4 else setting(config, "sso_account_id", section)
    return Target(what + label(", account", account), (name, account))


def _vault_profile(client: Client) -> str:
    return next(filter(None, (each.operand_after("aws-vault exec") for each in client.wrappers)), "")


def google_project(client: Client) -> Target | None:
    project = client.option("--project --project_id") or client.variable("CLOUDSDK_CORE_PROJECT")
    configuration = ""
    if not project:
        folder = client.path(client.variable("CLOUDSDK_CONFIG") or client.in_home(".config/gcloud"))
        configuration = _configuration(client, folder)
        path = os.path.join(folder, "configurations", f"config_{configuration}")
        project = _project_set_earlier(client, configuration, folder)
        project = project or setting(client.files.text(path), "project", "core")
    if configuration == "default":
        configuration = ""
    if not project:
        return (
            Target(label("the gcloud configuration", configuration), (configuration,))
            if configuration
            else None
        )
    what = label("the Google Cloud project", project) + label(", from the configuration", configuration)
    return Target(what, (project, configuration))


def _configuration(client: Client, folder: str) -> str:
    activated = (
        each.operand_after("gcloud config configurations activate|create") for each in client.earlier
    )
    return (
        client.option("--configuration")
        or client.variable("CLOUDSDK_ACTIVE_CONFIG_NAME")
        or next(filter(None, activated), "")
        or client.files.text(os.path.join(folder, "active_config")).strip()
        or "default"
    )


def _project_set_earlier(client: Client, configuration: str, folder: str) -> str:
    for earlier in client.earlier:
        project = earlier.operand_after("gcloud config set project|core/project")
        if project and _configuration(earlier, folder) == configuration:
            return project
    return ""


def azure_subscription(client: Client) -> Target | None:
    chosen = (each.option("--subscription") for each in client.earlier if each.is_call("az account set"))
    name, identifier = client.option("--subscription") or next(chosen, ""), ""
    try:
        folder = client.path(client.variable("AZURE_CONFIG_DIR") or client.in_home(".azure"))
        for each in client.files.parsed(os.path.join(folder, "azureProfile.json"), _subscriptions):
            if name in each[:2] if name else each[2]:
                name, identifier = each[:2]
                break
    except Unknown:
        identifier = HOLE
    return Target(label("the Azure subscription", name), (name, identifier)) if name or identifier else None


def _subscriptions(text: str) -> list[tuple[str, str, bool]]:
    """The name and id of each, and whether it is the default."""
    import json

    try:
        listed = json.loads(text or "{}").get("subscriptions", ())
        return [(str(each["name"]), str(each["id"]), bool(each["isDefault"])) for each in listed]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise Unknown from None


def terraform_workspace(client: Client) -> Target:
    folders = client.folders_up(_folder(client))
    selected = (
        name
        for each in client.earlier
        if (name := each.operand_after(f"{_WORKSPACE} select|new")) and each.path(_folder(each)) == folders[0]
    )
    name = (
        client.operand_after(f"{_WORKSPACE} delete") or client.variable("TF_WORKSPACE") or next(selected, "")
    )
    # Many teams keep a folder for each environment in place of a workspace, as in live/prod/network.
    folder = os.path.basename(folders[0])
    try:
        data = client.path(os.path.join(folders[0], client.variable("TF_DATA_DIR") or ".terraform"))
        name = name or client.files.text(os.path.join(data, "environment")).strip() or "default"
        tops = (each for each in folders if client.files.exists(os.path.join(each, ".git")))
        top = next(tops, client.command.place.folder)
        path = os.path.relpath(folders[0], top) if top in folders else ""
    except Unknown:
        name, path = name or HOLE, HOLE
    what = label("the Terraform workspace", name) + label(", in the folder", folder)
    return Target(what, (name, folder, path, _vault_profile(client)))


def _folder(client: Client) -> str:
    return client.option("-chdir -working-dir")
