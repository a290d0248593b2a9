"""Package managers: what they install, from where, and what they run straight away."""

import re
from collections.abc import Iterator

from shellguard.analysis.effects.addresses import is_url, parse_address
from shellguard.analysis.effects.values import Value, has_hole, shown
from shellguard.analysis.effects.vocabulary import Change, Installs, Runs, RunsCode
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.specifiers import (
    ANY_OTHER,
    ECOSYSTEMS,
    Ecosystem,
    Specifier,
    url_in,
)
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.spec import knows
from shellguard.lazy import regex

_THIS_PROJECT = Value(".")
_NEARBY_EFFECTS = 200
_MOST_LINES = 500  # of a requirements file
_COMMENT_OR_HASH = regex(r"(?:^|\s)(?:#|--hash\b).*")
_APT_HOOK = regex(r"(?is)[\w:]*(?:Pre-Invoke|Post-Invoke|Pre-Install-Pkgs)[\w:-]*=(.*)")
_PYTHON = regex(r"(?:c?python|pypy)[\d.]*(?:@.*)?")  # to `uvx`, an interpreter and no package
_NEXT_REQUIREMENT = regex(r",\s*(?=[A-Za-z\d][^\]]*(?:\[|$))")  # not the comma in `a[b,c]` or `a>1,<2`
_CASKS = "homebrew/cask"


def install(call: Call) -> None:
    """The operands are packages. With none, it installs what the project lists."""
    if call.options.only_looks:
        return
    found = [*_operands(call), *_in_options(call, call.options)]
    if not found and call.options.operands:
        found = [_installs(call, _THIS_PROJECT, Specifier(source="requirements"))]
    _emit(call, found)


def install_listed(call: Call) -> None:
    """The operands are requirements files."""
    if not call.options.only_looks:
        _emit(call, [each for file in call.rest for each in _listed_in(call, file)])


def run_package(call: Call) -> Value | None:
    """The first operand is a command, and also its package unless an option names one."""
    options = call.options
    code = options.value("--call")
    packages = options.values("--package --from --spec") or ([] if code else call.rest[:1])
    found = [_package(call, package, runs_now=True) for package in packages]
    if call.name == "uv" and found and packages == call.rest[:1] and _PYTHON.fullmatch(packages[0].text):
        _emit(call, list(_in_options(call, options)))
        return call.run([Value("python"), *call.rest[1:]])
    if found and packages == call.rest[:1] and _prefers_the_projects_own(call):
        found = [found[0]._replace(is_a_command=found[0].name == packages[0].text)]
    is_local = bool(found) and found[0].is_a_command
    is_local = is_local and (_was_just_installed(call, found[0]) or _is_installed(call, packages[0]))
    if found and not (is_local or _may_not_fetch(call)):
        _emit(call, [*found, *_in_options(call, options)])
    if code:
        return call.run_shell(code)
    if not call.rest:
        return None
    command, *arguments = call.rest
    if options.has("--shell-mode"):
        return None  # a row runs it
    name = found[0].name if packages == [command] and found[0].source == "registry" else None
    return call.run([command.with_text(name or re.sub(r"(?<=.)@.*", "", command.text)), *arguments])


def _prefers_the_projects_own(call: Call) -> bool:
    """As `npx` and `bunx` do."""
    always_fetches = call.name == "pnpx" or call.options.subcommand == ["dlx"]
    return call.options.spec.ecosystem == "npm" and not always_fetches


def _may_not_fetch(call: Call) -> bool:
    options = call.options
    is_refused = options.is_on("--no") or options.is_on("--no-install")
    return is_refused and _prefers_the_projects_own(call) and not options.has("--yes")


def _was_just_installed(call: Call, command: Installs) -> bool:
    """In `npm i -D x && npx x`, npx fetches nothing. It is the install that is judged and looked up."""
    if call.name == "pnpx" or call.options.subcommand == ["dlx"] or call.options.has("--registry"):
        return False
    return any(
        isinstance(each, Installs)
        and (each.ecosystem, each.name, each.source, each.runs_now)
        == ("npm", command.name, "registry", False)
        and (command.ecosystem, each.site.remote, each.site.later)
        == ("npm", call.site.remote, call.site.later)
        for each in call.walker.effects[-_NEARBY_EFFECTS:]
    )


def _is_installed(call: Call, program: Value) -> bool:
    if not call.is_in_place:
        return False
    from shellguard.analysis.tasks.npm.scripts import is_local_program
    from shellguard.analysis.tasks.project import Project

    is_installed = is_local_program(Project(call), program.text)
    call.walker.local.made_a_difference |= is_installed
    return is_installed


def run_initializer(call: Call) -> None:
    """`npm create vite` runs the package create-vite."""
    for package in call.rest[:1]:
        found = _package(call, package, runs_now=True)
        scope, _, version = package.text[1:].partition("@")
        if package.text.startswith("@") and "/" not in scope:
            name = None if has_hole(scope) else f"@{scope}/create"
            found = _installs(call, package, Specifier(name, version or None))._replace(runs_now=True)
        elif found.name and found.source == "registry":
            scope, slash, name = found.name.rpartition("/")
            found = found._replace(name=f"{scope}{slash}create-{name}")
        _emit(call, [found])
        if found.name and knows(found.name):
            call.run([Value(found.name), *(each for each in call.rest[1:] if each.text != "--")])


def script_for_a_tool(call: Call) -> Value | None:
    """`npm run prisma` is taken to be Prisma, unless package.json can be read."""
    return None if call.is_in_place else call.run(call.options.operands[1:])


def uv_run(call: Call) -> Value | None:
    if found := list(_in_options(call, call.options)):
        _emit(call, found)
    if not call.rest:
        return None
    first = call.rest[0]
    if is_url(first.text):
        from shellguard.analysis.programs.handlers.web import fetched

        call.emit(RunsCode(call.site, fetched(call, first)))
        return None
    if call.options.has("--module"):
        return call.run([Value("python"), Value("-m"), *call.rest])
    is_script = call.options.has("--script --gui-script") or first.text == "-" or first.text.endswith(".py")
    return call.run([Value("python"), *call.rest] if is_script else call.rest)


def go_run(call: Call) -> None:
    for target in call.rest[:1]:
        if "@" in target.text:
            _emit(call, [_package(call, target, runs_now=True)])
        else:
            call.emit(RunsCode(call.site, call.read(target)))


def apt_hooks(call: Call) -> None:
    """As in `-o DPkg::Pre-Invoke::=COMMAND`."""
    for setting in call.options.values("--option"):
        if hook := _APT_HOOK.fullmatch(setting.text):
            call.run_shell(setting.with_text(hook[1]))


def _ecosystem(call: Call) -> Ecosystem:
    return ECOSYSTEMS.get(call.options.spec.ecosystem or "", ANY_OTHER)


def _operands(call: Call) -> list[Installs]:
    """Cargo takes a repository or a folder as an option, and then the operands are names in it."""
    found = [_package(call, operand) for operand in call.rest]
    repository, folder = call.options.value("--git"), call.options.value("--path")
    place = repository or folder
    if place is None or call.options.spec.ecosystem != "crates":
        return found
    whole = _installs(call, place, Specifier(None, None, "git" if repository else "path", place.text))
    return [whole._replace(name=each.name) for each in found] or [whole]


def _in_options(call: Call, options: Invocation) -> Iterator[Installs]:
    ecosystem = _ecosystem(call)
    lists = options.values("--with") if call.name == "uv" else []  # to Poetry, these are groups
    extras = [each.with_text(part) for each in lists for part in _NEXT_REQUIREMENT.split(each.text)]
    yield from (_package(call, package) for package in (*options.values(ecosystem.packages), *extras))
    # Constraints install nothing themselves, but those from elsewhere can say where packages come from.
    remote = [each for each in options.values("--constraint") if is_url(each.text)]
    for file in (*options.values(ecosystem.requirements), *remote):
        yield from _listed_in(call, file) if options is call.options else [_requirements(call, file)]


def _requirements(call: Call, file: Value) -> Installs:
    return _installs(call, file, Specifier(source="requirements", location=file.text))


def _listed_in(call: Call, file: Value) -> list[Installs]:
    """The file, and each package in it if the paste has written it."""
    found = [_requirements(call, file)]
    content = call.stdin if file.text in ("-", "/dev/stdin") else call.walker.files.written(call.path(file))
    if content is None or call.options.spec.ecosystem != "pypi":
        return found
    settings: list[Value] = []
    for line in content.text.replace("\\\n", " ").split("\n")[:_MOST_LINES]:
        text = _COMMENT_OR_HASH.sub("", line).strip()
        if text.startswith("-"):
            settings += map(content.with_text, text.split())
        elif text and not has_hole(text[0]):
            found.append(_package(call, content.with_text(text)))
    options = Invocation("pip", settings)
    return _with_registries(call, options, [*found, *_in_options(call, options)])


def _package(call: Call, written: Value, *, runs_now: bool = False) -> Installs:
    found = _installs(call, written, _ecosystem(call).read(written.text))
    if runs_now:
        return found._replace(package=found.package.with_origins(*written.origins), runs_now=True)
    return found


def _installs(call: Call, written: Value, specifier: Specifier) -> Installs:
    """The value that the rules read is its URL, or carries where its file came from."""
    if url := url_in(written.text):
        package = written.with_text(url)
    else:
        content = call.walker.files.written(call.path(written)) if "." in written.text[1:] else None
        package = written._replace(origins=content.origins if content else ())
    name, version, source, location = specifier
    if source == "registry" and call.options.has("--cask"):
        location = location or _CASKS
    if location and source in ("path", "requirements") and not is_url(location) and location != "-":
        location = call.path(Value(location))
    name = name if name and not has_hole(name) else None
    return Installs(call.site, package, False, call.options.spec.ecosystem, name, version, source, location)


def _emit(call: Call, found: list[Installs]) -> None:
    version = call.options.value(_ecosystem(call).version)
    scope, folder = call.walker.scope, call.walker.files.folder
    variables = scope.assigned() if call.walker.local.is_on or not call.walker.budget.is_long else ()
    arguments = tuple(call.arguments)
    command = Runs(call.site, call.name, arguments, None, folder, variables, scope.inherits_environment)
    for each in _with_registries(call, call.options, [each._replace(command=command) for each in found]):
        call.emit(each._replace(version=version.text) if version and not each.version else each)


def _with_registries(call: Call, options: Invocation, found: list[Installs]) -> list[Installs]:
    """Also tells of each registry that the options name."""
    ecosystem = _ecosystem(call)
    named = [each.text for each in options.values(ecosystem.registry)]
    # uv can give an index a name, as in `--index torch=URL`.
    extra = tuple(re.sub(r"^[\w-]+=", "", each.text) for each in options.values(ecosystem.extra_registries))
    for registry in (*named, *extra):
        address = parse_address(registry)
        if is_url(registry) and not address.is_loopback:
            is_doubtful = address.scheme == "http" or address.is_numeric or options.has("--trusted-host")
            kind = Change.PACKAGE_SOURCE if is_doubtful else Change.ROUTINE
            call.changes(kind, f"takes packages from {shown(address.host)}")

    named = named or _registries_in_variables(call, ecosystem)
    if options.has("--no-index"):
        named = list(filter(is_url, extra))
    stays_here = options.is_on("--offline") or (options.has("--no-index") and not named)

    def placed(each: Installs) -> Installs:
        if stays_here and each.source == "registry":
            return each._replace(source="path")
        scoped = options.value(f"--{(each.name or '').partition('/')[0]}:registry")
        if scoped and each.source == "registry":
            each = each._replace(location=scoped.text)
        if named and each.source == "registry" and not each.location:
            each = each._replace(location=named[-1])
        return each._replace(extra_registries=(*each.extra_registries, *extra))

    return list(map(placed, found))


def _registries_in_variables(call: Call, ecosystem: Ecosystem) -> list[str]:
    """Those that the paste sets, as in `PIP_INDEX_URL=… pip install`."""
    scope, names = call.walker.scope, ecosystem.registry_variables.split()
    if scope.ever_set.isdisjoint(names):
        return []
    is_uv = call.name == "uv"  # it ignores pip's variables, as the others ignore its own
    read = (each for each in scope.assigned() if each.name in names and each.name.startswith("UV_") == is_uv)
    return [value for each in read for value in each.values if value]
