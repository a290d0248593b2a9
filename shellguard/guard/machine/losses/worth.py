"""What a name says about the worth of a file or a folder."""

import os
import re

from shellguard.analysis.effects.sensitive_paths import STARTUP_FILES, secret_in
from shellguard.analysis.place import Place
from shellguard.analysis.rules.stakes import SETTINGS
from shellguard.lazy import Literal

# Tools fill these, and people do not. They can be huge, and are never entered.
_GENERATED_FOLDERS = frozenset(
    "node_modules bower_components __pycache__ .venv .tox .nox .eggs .cache .next .nuxt .turbo .gradle"
    " .terraform .svelte-kit .angular .expo .dart_tool .build .ipynb_checkpoints .parcel-cache .sass-cache"
    " .pnpm-store .docusaurus .vite .astro .nyc_output .hypothesis .stack-work .zig-cache .direnv .output"
    " .serverless .jekyll-cache .deps .libs .trash cmakefiles deriveddata htmlcov site-packages".split()
)
_GENERATED_ENDINGS = (".egg-info", ".dist-info", ".dsym", "te.cache")
# These hold output as a rule, but source can have such a name too.
_OUTPUT_FOLDERS = frozenset(
    "build builds _build dist out output target obj coverage cover tmp temp .tmp cache caches log logs vendor"
    " deps pods venv _site zig-out dist-newstyle storybook-static test-results playwright-report".split()
)
_OUTPUT_STARTS = ("build-", "build_", "cmake-build-", "dist-", "bazel-")
_OUTPUT_ENDINGS = ("-build", "-cache", "_cache")
_SOURCE_FOLDERS = frozenset({"src", "lib", "app", "pkg", "internal", "cmd"})
_OUTPUT_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta", "meson-private")
_PROJECT_MARKERS = ("CMakeLists.txt", "pyproject.toml", "requirements.txt")

_REBUILT_EXTENSIONS = frozenset(
    "pyc pyo pyd o obj a so lo la dylib dll exe class jar war whl beam elc hi d gch pch gcda gcno gcov prof"
    " profraw tsbuildinfo log tmp temp bak orig rej swp swo lock pid cache stamp aux toc fls fdb_latexmk bbl"
    " blg lof lot nav snm retry tfplan deb rpm dmg appimage".split()
)
_REBUILT_FILES = frozenset(
    ".ds_store thumbs.db .coverage coverage.xml coverage.out lcov.info junit.xml nohup.out a.out .eslintcache"
    " .stylelintcache package-lock.json pnpm-lock.yaml bun.lockb go.sum .terraform.lock.hcl cmakecache.txt"
    " cmake_install.cmake compile_commands.json config.status tags .gitkeep .keep".split()
)
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")

_KEY_EXTENSIONS = frozenset("key pem p12 pfx p8 ppk jks keystore kdbx ovpn".split())
_KEY_FILES = frozenset(".envrc .npmrc .pypirc .netrc .pgpass .htpasswd .secrets .dev.vars wallet.dat".split())
_DATABASE_EXTENSIONS = frozenset("db db3 sqlite sqlite3 duckdb rdb aof mdb accdb ibd realm tfstate".split())
_SETTINGS_EXTENSIONS = frozenset("env ini conf tfvars local".split())
_SETTINGS_FORMATS = frozenset("json yml yaml toml cfg properties py php js ts xml plist txt".split())
_SETTINGS_WORDS = frozenset(
    "config settings appsettings secret secrets credentials local override database serviceaccount".split()
)
_SAMPLE_WORDS = frozenset("example sample template dist default defaults".split())
_PUBLIC_WORDS = frozenset("pub public cert cacert chain fullchain ca bundle".split())
_THROWAWAY_WORDS = frozenset("test tests cache build tmp temp coverage".split())

_SOURCE_EXTENSIONS = frozenset(
    "py js jsx mjs ts tsx vue svelte go rs rb java kt scala swift c h cc cpp hpp cs php sh lua ex exs hs ml"
    " dart r jl tf css scss md rst org tex ipynb".split()
)
_DOCUMENT_EXTENSIONS = frozenset("doc docx odt xls xlsx ods ppt pptx psd sketch fig blend".split())
_DATA_EXTENSIONS = frozenset("csv tsv sql dump parquet jsonl h5 ckpt safetensors pt patch".split())
_NOTES_WORDS = frozenset("notes note todo ideas journal draft thesis".split())
_DATA_FOLDERS = frozenset(
    "data datasets db database pgdata uploads media backup backups dumps secrets keys certs private notes"
    " drafts volumes".split()
)

_TEMPORARY = ("/tmp", "/var/tmp", "/private/tmp", "/private/var/tmp", "/dev/shm")
_PER_USER_TEMPORARY = ("/var/folders/", "/private/var/folders/")
_THROWAWAY = (
    "/var/cache /var/log /var/lib/apt /var/crash /var/run /var/lock /run /dev /proc /sys /Library/Caches"
    " ~/.cache ~/.Trash ~/.local/share/Trash ~/Library/Caches ~/Library/Logs ~/Library/Developer"
).split()
_INSTALLED = (
    "/usr /opt /bin /sbin /lib /lib64 /boot /nix /snap /Applications /Library /System /home/linuxbrew"
    " /etc/apt /etc/yum.repos.d /etc/alternatives /etc/bash_completion.d ~/Applications ~/bin ~/go/bin"
    " ~/.local/bin ~/.local/lib ~/.nvm ~/.npm ~/.pnpm-store ~/.yarn ~/.bun ~/.deno ~/.volta ~/.fnm ~/.rustup"
    " ~/.cargo/bin ~/.cargo/git ~/.cargo/registry ~/.pyenv ~/.rbenv ~/.rvm ~/.gem ~/.asdf ~/.sdkman ~/.ivy2"
    " ~/.m2/repository ~/.gradle/caches ~/.nuget/packages ~/.oh-my-zsh ~/.fzf ~/.vscode ~/.vscode-server"
    " ~/miniconda3 ~/anaconda3 ~/miniforge3 ~/.conda ~/go/pkg ~/.config/fish/completions"
).split()
_OWN_SETTINGS = ("~/.config/", "~/.ssh/", "~/.gnupg/", "~/.password-store/", "/etc/", "/private/etc/")

Area = Literal["throwaway", "installed", "tools", "own"]


def is_generated_folder(name: str) -> bool:
    name = name.lower()
    return name in _GENERATED_FOLDERS or name.endswith(_GENERATED_ENDINGS) or _is_a_tools_cache(name)


def _is_a_tools_cache(name: str) -> bool:
    return name.startswith(".") and name.endswith("cache")


def is_output_folder(path: str, *, is_ignored: bool = False) -> bool:
    """`src/cache` is a package, unless git is told to ignore it."""
    parent, name = os.path.split(path.lower())
    if not is_ignored and os.path.basename(parent) in _SOURCE_FOLDERS:
        return False
    return name in _OUTPUT_FOLDERS or name.startswith(_OUTPUT_STARTS) or name.endswith(_OUTPUT_ENDINGS)


def is_marked_as_output(folder: str) -> bool:
    """By the tool that filled it. One can be run in a folder of sources, too."""

    def has(names: tuple[str, ...]) -> bool:
        return any(os.access(f"{folder}/{name}", os.F_OK) for name in names)

    return has(_OUTPUT_MARKERS) and not has(_PROJECT_MARKERS)


def is_rebuilt(name: str) -> bool:
    """Build output, a cache, a log, a lock file or an editor's backup."""
    name = name.lower()
    if name in _REBUILT_FILES or name.endswith(("~", ".synctex.gz", ".js.map", ".css.map", ".min.js")):
        return True
    is_numbered = ".log." in name or ".so." in name or name.startswith((".coverage.", ".zcompdump"))
    return _extension(name) in _REBUILT_EXTENSIONS or (
        is_numbered and _extension(name) not in _SOURCE_EXTENSIONS
    )


def is_compiled(path: str) -> bool:
    """Call it only for a regular file."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb", buffering=0) as file:
            return file.read(4) in _PROGRAM_STARTS
    except OSError:
        return False


def is_precious(name: str) -> bool:
    """It holds settings, keys or a database."""
    name = name.lower()
    extension, words = _extension(name), _words(name)
    if not _SAMPLE_WORDS.isdisjoint(words):
        return False
    if extension in _KEY_EXTENSIONS or name.startswith(("id_rsa", "id_ed25519", "id_ecdsa", "id_dsa")):
        return _PUBLIC_WORDS.isdisjoint(words)
    if extension.removesuffix("-wal") in _DATABASE_EXTENSIONS or ".tfstate." in name:
        return _THROWAWAY_WORDS.isdisjoint(words)
    if (
        name in _KEY_FILES
        or name.startswith((".env.", ".env-", ".env_"))
        or extension in _SETTINGS_EXTENSIONS
    ):
        return True
    is_settings = extension in _SETTINGS_FORMATS or name in _SETTINGS_WORDS
    return is_settings and not _SETTINGS_WORDS.isdisjoint(words) and _THROWAWAY_WORDS.isdisjoint(words)


def is_secret_or_database(name: str) -> bool:
    """Among build output, `config.json` is output too."""
    return is_precious(name) and _extension(name.lower()) not in {*_SETTINGS_FORMATS, "ini", "conf", "local"}


def is_written_by_hand(name: str) -> bool:
    return _extension(name.lower()) in _SOURCE_EXTENSIONS or _is_a_document(name.lower())


def is_kept_out_of_git(name: str) -> bool:
    """An ignored file of this kind is too private or too large to commit, and no build makes it."""
    return _is_a_document(name.lower()) or _extension(name.lower()) in _DATA_EXTENSIONS


def is_data_folder(name: str) -> bool:
    return not _DATA_FOLDERS.isdisjoint(_words(name.lower())[-1:])


def _is_a_document(name: str) -> bool:
    return _extension(name) in _DOCUMENT_EXTENSIONS or not _NOTES_WORDS.isdisjoint(_words(name))


def _extension(name: str) -> str:
    return name.rpartition(".")[2] if "." in name else ""


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", name)


def is_routine_by_name(path: str) -> bool:
    """For the path of an effect, with no look at the disk."""
    name = os.path.basename(path.removesuffix("/*"))
    is_installed = any(is_within(path, each) for each in (*_THROWAWAY, *_INSTALLED))
    return (
        is_installed
        or is_generated_folder(name)
        or is_output_folder(path.removesuffix("/*"))
        or is_rebuilt(name)
    )


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class Areas:
    """What the parts of this machine's tree are for. All paths are real ones."""

    def __init__(self, place: Place, project: str | None) -> None:
        self.home = os.path.realpath(place.home or "/nonexistent")
        self._project = project
        self._temporary = [*_TEMPORARY]
        if os.path.isabs(chosen := place.variables.get("TMPDIR", "")):
            self._temporary.append(os.path.realpath(chosen))

    def of(self, path: str) -> Area:
        short = self.shortened(path)
        if self._is_scratch(path):
            return "throwaway"
        if self._is_the_projects(path):
            return "own"
        if any(is_within(short, each) for each in _THROWAWAY):
            return "throwaway"
        is_drop_in = short.startswith("/etc/") and os.path.dirname(short).endswith(".d")
        if is_drop_in or any(is_within(short, each) for each in _INSTALLED):
            return "installed"
        is_hidden = short.startswith(("~/.", "~/Library/")) and not self.holds_settings(path)
        return "tools" if is_hidden else "own"

    def holds_settings(self, path: str) -> bool:
        """Going by where it is, whatever its name."""
        short = self.shortened(path)
        if short.endswith((".pub", "known_hosts")) or self._is_the_projects(path):
            return False
        if f"{short}/".startswith(_OWN_SETTINGS):
            return True
        if not short.startswith("~/."):
            return False
        is_rc_file = short.count("/") == 1 and short.endswith(("rc", "config", "profile"))
        return bool(is_rc_file or SETTINGS.find(short) or STARTUP_FILES.find(short) or secret_in(short))

    def shortened(self, path: str) -> str:
        return "~" + path[len(self.home) :] if self.home != "/" and is_within(path, self.home) else path

    def _is_the_projects(self, path: str) -> bool:
        """A project is one wherever it is, even in /opt. The home folder and /etc are none."""
        project = self._project
        if not project or not is_within(path, project) or is_within(self.home, project):
            return False
        short = f"{self.shortened(project)}/"
        return not short.startswith(_OWN_SETTINGS) and short.count("/") > 1 + short.startswith("/")

    def _is_scratch(self, path: str) -> bool:
        """A project or a home folder can live in /tmp, and then what is beside it counts too."""
        ours = [each for each in (self.home, self._project) if each]
        roots = self._temporary
        if path.startswith(_PER_USER_TEMPORARY):
            roots = [*roots, "/".join(path.split("/")[: 6 + path.startswith("/private")])]
        for root in roots:
            if is_within(path, root):
                first = os.path.join(root, path[len(root) + 1 :].partition("/")[0]).rstrip("/")
                if not any(is_within(each, first) for each in ours):
                    return True
        return False
