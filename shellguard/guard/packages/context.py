"""What the rest of a paste means for one of its installs."""

import os
from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.paths import as_text, resolve
from shellguard.analysis.effects.vocabulary import Assigned, Effect, Installs, Runs, Writes
from shellguard.analysis.programs import spec
from shellguard.analysis.programs.invocation import Invocation
from shellguard.guard.packages.ecosystems import ecosystem
from shellguard.guard.packages.lending import TOOLS_VARIABLE
from shellguard.lazy import regex

CHANGED_FIRST = "the paste changes its registry's settings first"

_ACTIVATE = regex(r"(.*?)/?bin/activate(?:\.\w+)?")
_INDEX_LINE = regex(r"(?m)^[ \t]*(?:-i|--(?:extra-)?index-url)")
_LOGINS = {"login", "adduser", "add-user"}
_LOGIN_HELPERS = ("artifactregistry-auth", "vsts-npm-auth", "npm-cli-login")


def in_context(install: Installs, effects: Sequence[Effect], written: Sequence[Effect]) -> Installs:
    """With its installer's path and virtual environment. `written` are the effects of the text alone."""
    alike = (each for each in written if isinstance(each, Installs) and each.site == install.site)
    is_as_written = written is effects or _words(install) in map(_words, alike)
    if not (command := install.command):
        return install._replace(is_as_written=is_as_written)
    path = environment = None
    for runs in (each for each in _before(install, effects) if isinstance(each, Runs)):
        first = runs.arguments[0].text if runs.arguments else ""
        if runs.site == install.site and runs.program.startswith(("pip", "python", "pypy")):
            path = runs.path or (path if runs.program.startswith("pip") else None)
        elif runs.program in ("source", ".") and (found := _ACTIVATE.fullmatch(first)):
            environment = as_text(resolve(found[1] or ".", runs.folder))
        elif runs.program == "deactivate":
            environment = None
    variables = command.variables
    if environment:  # whether or not its script could be read
        others = (each for each in variables if each.name != "VIRTUAL_ENV")
        variables = (*others, Assigned("VIRTUAL_ENV", (environment,), True))
    command = command._replace(path=path, variables=variables)
    return install._replace(command=command, is_as_written=is_as_written)


def _words(install: Installs) -> object:
    """All that may reach a registry, or a box that reaches one."""
    command = install.command or Runs(install.site, "", ())
    variables = [each for each in command.variables if TOOLS_VARIABLE.match(each.name)]
    arguments = [each.text for each in command.arguments]
    return install.name, install.version, install.location, install.extra_registries, arguments, variables


def _before(install: Installs, effects: Sequence[Effect]) -> Iterator[Effect]:
    for effect in effects:
        if effect is install:
            return
        if not (effect.site.remote or effect.site.later):
            yield effect


def is_redirected(install: Installs, effects: Sequence[Effect]) -> bool:
    """As by `npm config set registry URL`. Today's settings would send the name to the wrong registry."""
    system = ecosystem(install.ecosystem)
    for effect in _before(install, effects):
        if system is None or (install.command and effect.site == install.site):
            break
        if isinstance(effect, Writes) and (
            os.path.basename(effect.path) in system.settings_files or _lists_another_index(effect, install)
        ):
            return True
        if isinstance(effect, Runs) and _changes_settings(effect, install.ecosystem):
            return True
    return False


def _lists_another_index(write: Writes, install: Installs) -> bool:
    """For a package beside `-r FILE`. One that is in the file has its index already."""
    command = install.command
    if not command or install.location or install.extra_registries:
        return False
    is_listed = Invocation(command.program, command.arguments).has("--requirement --requirements")
    return is_listed and bool(_INDEX_LINE.search(write.content.text))


def _changes_settings(runs: Runs, system: str | None) -> bool:
    words = [each.text.lower() for each in runs.arguments]
    if runs.program == "aws" and {"codeartifact", "login"} <= {*words}:
        tools = {word.removeprefix("--tool=") for word in words} & {"npm", "pip"}
        return tools != {"pip" if system == "npm" else "npm"}
    if system == "npm" and runs.program.endswith(_LOGIN_HELPERS):
        return True
    if spec.spec_of(spec.resolve(runs.program)[0]).ecosystem != system:
        return False
    names_one = any("registry" in each or "index" in each for each in words)
    if _LOGINS & {*words} and _LOGINS & {*Invocation(runs.program, runs.arguments).words[:2]}:
        return names_one or any(each.startswith("--scope") for each in words)
    return ("set" in words[:3] and names_one) or words[:2] == ["source", "add"]
