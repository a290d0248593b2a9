"""From a name, a URL or nothing at all to a runner."""

import os

from shellguard.policy.files import SettingsError
from shellguard.policy.settings import LOCAL, RunnerSettings, load_settings, settings_path
from shellguard.runners.base import Runner, RunnerError
from shellguard.runners.local import LocalRunner
from shellguard.runners.remote import RemoteRunner
from shellguard.supervisor.protocol import Limits


def choose_runner(name_or_url: str | None = None) -> Runner:
    """The one asked for, else SHELLGUARD_RUNNER, else the settings' default. Starts nothing.

    Whatever goes wrong is an error: `local` never stands in for a runner that was meant to be remote.
    """
    try:
        settings = load_settings()
    except SettingsError as error:
        raise RunnerError(str(error)) from None
    choice = name_or_url or os.environ.get("SHELLGUARD_RUNNER") or settings.default_runner
    if choice == LOCAL:
        return LocalRunner(Limits(**settings.limits))
    if choice in settings.runners:
        return RemoteRunner(settings.runners[choice], name=choice)
    if "://" in choice:
        return RemoteRunner(RunnerSettings(url=choice))
    raise RunnerError(
        f'no runner is named "{choice}". Use {", ".join([LOCAL, *settings.runners])} or a URL, '
        f"or add it to {settings_path()}."
    )
