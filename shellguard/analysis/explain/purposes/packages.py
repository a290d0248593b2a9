"""Package managers, languages and build tools."""

from shellguard.analysis.explain.purposes.table import LOOKS, POSSIBLE, THIS_SHELL, UNKNOWN, does

_SYSTEM = "apt apt-get dnf yum zypper apk brew port snap flatpak"
_NODE = "npm pnpm yarn bun"
_PROJECT = "uv poetry pipenv bundle composer gem cargo go"
_LISTED = "installs the packages that this project lists, which can run code as they install"
_NAMED = "installs {all}; a package can run code as it installs"
_FROM_A_LIST = "installs the packages listed in {path -r|--requirement}, which can run code as they install"
_ENVIRONMENT = "makes a folder that keeps one project's Python packages apart"

does(
    _SYSTEM,
    POSSIBLE,
    {"install|add|reinstall": "installs {all}", "remove|uninstall|del": "removes {all}"},
    valued="-t -o --channel --repository",
)
does("apt apt-get", UNKNOWN, {"purge": "removes {all}, with its settings"})
does("apt apt-get dnf", POSSIBLE, {"autoremove": "removes the packages that no other needs any more"})
does("apt apt-get apk brew", POSSIBLE, {"update": "refreshes the list of packages that can be installed"})
does(_SYSTEM, UNKNOWN, {"upgrade|update|dist-upgrade|full-upgrade": "replaces programs with newer versions"})
does(f"{_SYSTEM} apt-cache", LOOKS, {"list|search|show|info|policy": "looks packages up"})
does("pacman", UNKNOWN, {"-S -u": "replaces programs with newer versions, and installs any that it names"})
does("pacman", POSSIBLE, {"-S !-s|-i|-c": "installs {all}", "-R": "removes {all}"})
does("dpkg rpm", POSSIBLE, {"-i|--install !-q": "installs the package in {paths}, whose scripts then run"})
does("dpkg", LOOKS, {"-l|-L|-s|--print-architecture": "reports on this machine's packages"})
does("brew", LOOKS, {"shellenv": "prints the settings that put Homebrew's programs on your PATH"})
does(
    "brew",
    LOOKS,
    {"doctor|config|outdated": "reports on Homebrew", "--prefix": "prints a folder of Homebrew's"},
)
does(
    "brew",
    POSSIBLE,
    {
        "services start|restart": "starts {all}, now and whenever you log in",
        "services stop": "stops {all}",
        "bundle !cleanup|exec|dump": "installs all that the project's Brewfile lists",
        "link": "puts {all} on your PATH",
    },
)

does(
    _NODE,
    UNKNOWN,
    {
        "install|i|add -g|--global": "installs {all} for all projects; a package can run code as it installs",
        "install|i|add": "adds {all} to this project; a package can run code as it installs",
        "install|i|ci": _LISTED,
        "update|upgrade": "replaces this project's packages with newer versions",
        "run|run-script": "runs the project's script {}, as package.json defines it",
        **{
            name: f"runs the project's script {name}, as package.json defines it"
            for name in ("start", "test", "dev", "build", "lint")
        },
        "exec|dlx|create": "runs the package {}, and downloads it first if need be",
    },
    valued="--prefix --registry --filter -w --workspace",
)
does("yarn", UNKNOWN, _LISTED, unless="^[^-]")
does(
    _NODE,
    POSSIBLE,
    {"uninstall|remove|rm": "removes the package {all}", "login": "logs in and stores a token"},
)
does(_NODE, POSSIBLE, {"config set": "changes the setting {}"})
does(
    _NODE,
    LOOKS,
    {"ls|list|outdated|view|why": "looks packages up", "audit !fix": "lists known flaws in packages"},
)
does("npx bunx uvx", UNKNOWN, "runs the package {}, and downloads it first if need be", valued="-p --from")
does("corepack", POSSIBLE, {"enable": "puts yarn and pnpm on your PATH, in the version that a project names"})

for _programs, _start in (("pip pipx", ""), ("uv", "pip ")):
    does(
        _programs,
        UNKNOWN,
        {
            f"{_start}install -r|--requirement": _FROM_A_LIST,
            f"{_start}install -e": "installs the project at {-e} in place, which runs its code",
            f"{_start}install": _NAMED,
        },
        valued="-r --requirement -e -c -i --index-url --extra-index-url -f -t --target --python",
    )
    does(_programs, POSSIBLE, {f"{_start}uninstall": "removes the package {all}"})
    does(_programs, LOOKS, {f"{_start}list|show|freeze": "lists Python packages"})
does("uv", POSSIBLE, {"venv": _ENVIRONMENT, "python install": "installs another version of Python"})
does("uv", UNKNOWN, {"tool install": _NAMED})
does("uv poetry pipenv bundle", UNKNOWN, {"run|exec": "runs {} with the project's own packages"})
does("bundle", UNKNOWN, _LISTED, unless="^[^-]")
does("go", POSSIBLE, {"mod download|tidy": "downloads the modules that this project needs"})
does(
    _PROJECT,
    UNKNOWN,
    {
        "install|add|get|require": _NAMED,
        "install|sync": _LISTED,
        "build|check": "builds the project, which can run its code",
        "test": "runs the project's tests",
        "run": "runs the project's code",
    },
    valued="--path --git --version -v --group -G --features",
)
does("conda mamba", POSSIBLE, {"create": "makes a set of packages that is kept apart"}, valued="-n -c -f")
does("conda mamba", UNKNOWN, {"install": _NAMED, "env create|update": _LISTED})
does("conda mamba", THIS_SHELL, {"activate": "switches to the packages of {}", "deactivate": "switches back"})

_VERSIONS = "nvm fnm pyenv rbenv asdf rustup mise volta sdk"
does(_VERSIONS, POSSIBLE, {"install": "installs another version of a language"})
does("nvm fnm", THIS_SHELL, {"use": "chooses which version of Node.js is used"})
does(_VERSIONS, POSSIBLE, {"use|local|global|default": "chooses which version of a language is used"})
does("pyenv rbenv", LOOKS, {"init": "prints the shell code that turns it on", "versions": "lists versions"})

does("python", POSSIBLE, {"-m=venv": _ENVIRONMENT}, valued="-m -c -W -X")
does("virtualenv", POSSIBLE, _ENVIRONMENT)
does("python", UNKNOWN, {"-m=http.server": "serves a folder's files with {-m}, until Ctrl-C"})
does("python", UNKNOWN, {"-m": "runs the Python module {-m}", "-c": "runs the code in quotes"})
does("node ruby perl", UNKNOWN, {"-e": "runs the code in quotes"})
does("php", UNKNOWN, {"-r": "runs the code in quotes"})
does("node ruby perl php", LOOKS, {"-v": "prints its version"}, unless="^(?!-v$)")
does("python node ruby perl php", UNKNOWN, "runs the script {path}")
does("python node", UNKNOWN, "starts an interpreter, which runs what it is given")
does("make just rake", UNKNOWN, "runs the project's recipe {all}", valued="-C -f -j")
does("make just rake", UNKNOWN, "runs the project's first recipe")
does("cmake", UNKNOWN, "runs the project's build files, to prepare or make a build")
does("pytest tox jest vitest rspec", UNKNOWN, "runs the project's tests")
does("mvn gradle", UNKNOWN, "runs the project's build, and with it the project's code")
does("rails", UNKNOWN, {"db:migrate": "changes the database's tables to match the code"})
does("rails", UNKNOWN, {"server|s": "runs the project as a web server, until Ctrl-C"})
