"""Package managers: what they install, from where, and what they run straight away."""

import re

from shellguard.analysis.effects.addresses import is_url, parse_address
from shellguard.analysis.effects.values import Value, shown
from shellguard.analysis.effects.vocabulary import Change, Installs, RunsCode
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.web import fetched
from shellguard.analysis.programs.options import Options
from shellguard.analysis.programs.usage import Usage

_INDEX_OPTIONS = "-i --index-url --extra-index-url --index --default-index --find-links --registry --source"
_VALUED = (
    f"{_INDEX_OPTIONS} --trusted-host --proxy --prefix --target --python --channel --repo --version --tag"
)
# For each manager, the patterns of `Usage.match` under which its operands are packages.
_INSTALLS = {
    "pip pipx pipenv poetry pdm gem cargo conda mamba micromamba brew snap flatpak helm": (
        "install|add|inject",
    ),
    "uv": ("add", "pip|tool install"),
    "npm pnpm yarn bun": ("install|i|add", "global add"),
    "apt apt-get aptitude dnf yum zypper apk pkg port": ("install|localinstall|in|add",),
    "dpkg": ("-i|--install",),
    "rpm": ("-i|-U|--install|--upgrade !-q",),
    "pacman": ("-S|-U !-s !-i",),
    "gdebi easy_install": ("",),
    "installer": ("-pkg|-package",),
}
_INSTALL_PATTERNS = {name: patterns for names, patterns in _INSTALLS.items() for name in names.split()}
# The words that come before a package that is fetched and run at once.
_RUNS = {
    "npx bunx pnpx uvx": "",
    "npm": "exec|x|create",
    "pnpm yarn": "dlx|create",
    "bun": "x|create",
    "pipx nix": "run",
}
_RUN_WORDS = {name: words.split("|") for names, words in _RUNS.items() for name in names.split()}
_UNCHECKED = (
    "--allow-unauthenticated --allow-insecure-repositories --force-yes --nogpgcheck --no-gpg-checks"
    " --allow-untrusted --nosignature --no-quarantine"
)


def install(call: Call) -> None:
    usage = Usage(call.arguments)
    if usage.only_looks or all(usage.match(pattern) is None for pattern in _INSTALL_PATTERNS[call.name]):
        return
    takes_files = call.name in ("dpkg", "rpm", "installer")
    options = call.old_options("-target" if takes_files else _VALUED + " -f" * (call.name in ("pip", "uv")))
    if options.has(_UNCHECKED):
        call.changes(Change.PROTECTION, "installs packages without checking who made them")
    _note_index(call, options)
    for operand in options.operands:
        url = re.search(r"(?:^|@ ?)((?:[a-z]+\+)?[a-z]+://\S+)", operand.text)
        downloaded = call.walker.files.written(call.path(operand)) if "." in operand.text[1:] else None
        package = (
            operand.with_text(url[1])
            if url
            else operand._replace(origins=downloaded.origins if downloaded else ())
        )
        call.emit(Installs(call.site, package))


def _note_index(call: Call, options: Options) -> None:
    for index in options.values(_INDEX_OPTIONS):
        address = parse_address(index.text)
        if is_url(index.text) and not address.is_loopback:
            doubtful = address.scheme == "http" or address.is_numeric or options.has("--trusted-host")
            kind = Change.PACKAGE_SOURCE if doubtful else Change.ROUTINE
            call.changes(kind, f"takes packages from {shown(address.host)}")


def run_package(call: Call) -> Value | None:
    arguments = call.arguments
    if _RUN_WORDS[call.name] != [""]:
        if not arguments or arguments[0].text not in _RUN_WORDS[call.name]:
            return None
        arguments = arguments[1:]
    options = Options(arguments, f"-p --package --from --spec --with -c --call {_VALUED}", in_front=True)
    if code := options.value("-c --call"):
        return call.run_shell(code)
    if not options.operands:
        return None
    package, *rest = options.operands
    _note_index(call, options)
    call.emit(Installs(call.site, options.value("-p --package --from --spec") or package, runs_now=True))
    return call.run([package.with_text(re.sub(r"(?<=.)@.*", "", package.text)), *rest])


def run_address(call: Call) -> None:
    operands = call.old_options("--with --python -n --name").operands
    operands = operands[1:] if operands and operands[0].text in ("run", "install") else operands
    if operands and is_url(operands[0].text) and "+" not in operands[0].text[:8]:
        call.emit(RunsCode(call.site, fetched(call, operands[0])))


def go(call: Call) -> None:
    words = call.old_options().operands
    if len(words) > 1 and words[0].text == "run" and "@" in words[1].text:
        call.emit(Installs(call.site, words[1], runs_now=True))
    elif len(words) > 1 and words[0].text == "run":
        call.emit(RunsCode(call.site, call.read(words[1])))


_SOURCE = "adds a package source"
_KEY = "trusts a new key to sign packages"
_REGISTRY = "changes where packages come from"
_NO_TLS = "turns off certificate checks for packages"
