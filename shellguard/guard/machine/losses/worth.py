"""What a name says about the worth of a file or a folder."""

import os
import re

from shellguard.guard.generated import is_generated_folder as is_generated_folder
from shellguard.guard.machine.losses.disk import opened

# These hold output as a rule, but source can have such a name too.
_OUTPUT_FOLDERS = frozenset(
    "build builds _build dist out output target obj coverage cover tmp temp .tmp cache caches log logs vendor"
    " deps pods venv _site zig-out dist-newstyle storybook-static test-results playwright-report".split()
)
_OUTPUT_IF_IGNORED = frozenset("bin lib es esm cjs gen generated site debug release".split())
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
_RESULT_WORDS = frozenset("out output report result results export".split())
_NOTES_WORDS = frozenset("notes note todo ideas journal draft thesis".split())
_DATA_FOLDERS = frozenset(
    "data datasets db database pgdata uploads media backup backups dumps secrets keys certs private notes"
    " drafts photos scratch volumes config instance vscode".split()
)


def is_output_folder(path: str, *, is_ignored: bool = False) -> bool:
    """`src/cache` is a package, unless git is told to ignore it."""
    parent, name = os.path.split(path.lower())
    if is_ignored and name in _OUTPUT_IF_IGNORED:
        return True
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
        with opened(path) as file:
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


def is_a_data_set(name: str) -> bool:
    """`customers.csv` and `backup.sql` are. `report.csv` and `query.sql` are not."""
    extension, words = _extension(name.lower()), {*_words(name.lower())}
    if extension in ("sql", "patch"):
        return not words.isdisjoint({"dump", "backup"})
    return extension in _DATA_EXTENSIONS and words.isdisjoint(
        _RESULT_WORDS | _THROWAWAY_WORDS | _SAMPLE_WORDS
    )


def is_written_by_hand(name: str) -> bool:
    return _extension(name.lower()) in _SOURCE_EXTENSIONS or _is_a_document(name.lower())


def is_kept_out_of_git(name: str, *, by_its_own_name: bool) -> bool:
    """An ignored file that no build makes. Among compiled files, `config.js` and `notes.html` are no sign."""
    if by_its_own_name and (is_precious(name) or _is_a_document(name.lower())):
        return True
    extension = _extension(name.lower())
    return is_secret_or_database(name) or extension in _DOCUMENT_EXTENSIONS or extension in _DATA_EXTENSIONS


def is_code(name: str) -> bool:
    return _extension(name.lower()) in _SOURCE_EXTENSIONS - {"md", "rst", "org", "tex", "ipynb"}


def is_data_folder(name: str) -> bool:
    return not _DATA_FOLDERS.isdisjoint(_words(name.lower())[-1:])


def _is_a_document(name: str) -> bool:
    return _extension(name) in _DOCUMENT_EXTENSIONS or not _NOTES_WORDS.isdisjoint(_words(name))


def _extension(name: str) -> str:
    return name.rpartition(".")[2] if "." in name else ""


def _words(name: str) -> list[str]:
    return re.findall("[a-z]+", name)
