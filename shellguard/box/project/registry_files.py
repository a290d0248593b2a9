"""The registries that a project's own files name. The files may be a stranger's."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple
from xml.etree import ElementTree

from shellguard.box.project.disk import read_start
from shellguard.files import decode_saved
from shellguard.locations import is_within

_MOST_FILES = 200
_MOST_BYTES = 64 << 20  # of all files together; a large project's lock file has tens of megabytes
_LARGEST_PARSED = 1 << 20

_URL = r"""["']?((?:sparse\+)?https?://[^\s"',;<>]{1,2000})"""
_LINE = r"(?m)^[ \t]{0,40}+"
_IS = r"""["']?[ \t=:]{1,40}+"""
_INCLUDE = re.compile(rf"{_LINE}(?:-[rc]|--requirement|--constraint)[ \t=]{{0,40}}+([^\s#]{{1,500}})")


class Source(NamedTuple):
    url: str
    replaces_default: bool = False


Reader = Callable[[str], Iterator[Source]]


def _by_pattern(*, main: str = "", extra: str = "") -> Reader:
    """Each pattern is what stands before a URL."""

    def read(text: str) -> Iterator[Source]:
        for before, replaces in ((main, True), (extra, False)):
            urls = dict.fromkeys(re.findall(before + _URL, text) if before else ())
            yield from (Source(url, replaces) for url in urls)

    return read


def _npm_lock(text: str) -> Iterator[Source]:
    """npm takes what was resolved at its own registry from whichever is set."""
    found = _by_pattern(extra=r'"resolved": ?')(text)
    return (each for each in found if "://registry.npmjs.org/" not in each.url)


def _pip_settings(text: str) -> Iterator[Source]:
    """A value can go on over indented lines."""
    for key, value in re.findall(
        rf"{_LINE}((?:extra.)?index.url|find.links){_IS}(.*(?:\n[ \t].*){{0,20}})", text
    ):
        yield from (Source(url, key.startswith("index")) for url in re.findall(_URL, value))


def _uv_settings(settings: Any) -> Iterator[Source]:
    for table in (settings, *_at(settings, "pip")):
        yield from (Source(url, True) for url in _at(table, "index-url"))
        yield from map(Source, (*_at(table, "extra-index-url"), *_at(table, "find-links")))
    for index in _at(settings, "index"):
        yield from (Source(url, _at(index, "default") == [True]) for url in _at(index, "url"))


def _pyproject(text: str) -> Iterator[Source]:
    tools = _parsed(tomllib.loads, text, "tool")
    yield from (each for settings in _at(tools, "uv") for each in _uv_settings(settings))
    for source in _at(tools, "poetry", "source"):
        is_primary = _at(source, "priority") in ([], ["primary"], ["default"])
        # Poetry's source named PyPI has no URL.
        yield from (Source(url, is_primary) for url in _at(source, "url") or ["https://pypi.org"])
    for source in (*_at(tools, "pdm", "source"), *_at(tools, "rye", "sources")):
        yield from (Source(url, _at(source, "name") in (["pypi"], ["default"])) for url in _at(source, "url"))


def _uv_toml(text: str) -> Iterator[Source]:
    return (each for settings in _parsed(tomllib.loads, text) for each in _uv_settings(settings))


def _pipfile(text: str) -> Iterator[Source]:
    return (Source(url, True) for url in _parsed(tomllib.loads, text, "source", "url"))


def _cargo_settings(text: str) -> Iterator[Source]:
    settings = _parsed(tomllib.loads, text)
    is_replaced = bool(_at(settings, "source", "crates-io", "replace-with"))
    for table, key in (("source", "registry"), ("registries", "index")):
        entries = [
            entry for named in _at(settings, table) if isinstance(named, dict) for entry in named.values()
        ]
        # Any other index is a git repository.
        yield from (Source(url, is_replaced) for url in _at(entries, key) if str(url).startswith("sparse+"))


def _composer(text: str) -> Iterator[Source]:
    """Its repositories are a list, or a table by name."""
    found = _parsed(json.loads, text, "repositories")
    found += [entry for named in found if isinstance(named, dict) for entry in named.values()]
    is_off = any(each is False for each in (*_at(found, "packagist.org"), *_at(found, "packagist")))
    for repository in (each for each in found if _at(each, "type") == ["composer"]):
        yield from (Source(url, is_off) for url in _at(repository, "url"))


def _maven(text: str) -> Iterator[Source]:
    """Not `distributionManagement`, which is where the project is published."""
    if len(text) > _LARGEST_PARSED or "<!ENTITY" in text:
        return
    with suppress(ElementTree.ParseError, ValueError):
        root = ElementTree.fromstring(text)
        for group in ("repositories", "pluginRepositories"):
            for each in root.iterfind(f".//{{*}}{group}/*"):
                yield Source(each.findtext("{*}url", "").strip(), each.findtext("{*}id") == "central")


def _gradle(text: str) -> Iterator[Source]:
    """Nothing after `publishing`, whose repositories are where the project is published."""
    maven = r"\bmaven\s{0,9}+(?:\(|\{[^{}]{0,200}?[uU]rl)[\s=(]{0,9}+(?:url[ =]{1,9}+)?(?:uri\()?"
    return _by_pattern(extra=maven)(re.split(r"\bpublishing\s{0,9}\{", text, maxsplit=1)[0])


_requirements = _by_pattern(
    main=rf"{_LINE}(?:-i|--index-url)[ \t=]{{0,40}}+",
    extra=rf"{_LINE}(?:-f|--find-links|--extra-index-url)[ \t=]{{0,40}}+",
)
_wrapper = _by_pattern(extra=rf"{_LINE}distributionUrl{_IS}")
_gemfile = _by_pattern(main=r"(?m)^source[ (]{1,9}+", extra=r"(?m)^[^#\n]{1,200}?\bsource[ (:=>]{1,9}+")

_READERS: dict[str, dict[str, Reader]] = {
    "npm": {
        ".npmrc": _by_pattern(
            main=rf"{_LINE}registry{_IS}", extra=rf"{_LINE}@[\w.-]{{1,200}}+:registry{_IS}"
        ),
        ".yarnrc": _by_pattern(
            main=rf'{_LINE}"?registry{_IS}', extra=rf'{_LINE}"@[\w.-]{{1,200}}+:registry{_IS}'
        ),
        ".yarnrc.yml": _by_pattern(
            main=rf"(?m)^npmRegistryServer{_IS}", extra=rf"{_LINE}npmRegistryServer{_IS}"
        ),
        "bunfig.toml": _by_pattern(main=rf"{_LINE}registry{_IS}", extra=rf"(?:\burl|@[\w.-]{{1,200}}+){_IS}"),
        "package-lock.json": _npm_lock,
        "npm-shrinkwrap.json": _npm_lock,
        "yarn.lock": _by_pattern(extra=r"(?m)^  resolved "),
        "pnpm-lock.yaml": _by_pattern(extra=r"tarball: "),
    },
    "pypi": {
        "pyproject.toml": _pyproject,
        "uv.toml": _uv_toml,
        "uv.lock": _by_pattern(extra=r"\{ (?:registry|url) = "),
        "Pipfile": _pipfile,
        "pip.conf": _pip_settings,
        ".venv/pip.conf": _pip_settings,
    },
    "crates": {
        ".cargo/config.toml": _cargo_settings,
        ".cargo/config": _cargo_settings,
        "Cargo.lock": _by_pattern(extra=r'(?m)^source = (?="sparse)'),
    },
    "rubygems": {
        "Gemfile": _gemfile,
        "gems.rb": _gemfile,
        "Gemfile.lock": _by_pattern(extra=r"(?m)^GEM\n  remote: "),
        ".bundle/config": _by_pattern(extra=rf"{_LINE}BUNDLE_MIRROR__\S{{1,200}}+ "),
    },
    "packagist": {
        "composer.json": _composer,
        "composer.lock": _by_pattern(extra=r'"dist": ?\{[^{}]{0,100}?"url": ?'),
    },
    "maven": {"pom.xml": _maven, ".mvn/wrapper/maven-wrapper.properties": _wrapper},
    "gradle": {
        **{f"{name}.gradle{kind}": _gradle for name in ("build", "settings") for kind in ("", ".kts")},
        "gradle/wrapper/gradle-wrapper.properties": lambda text: _wrapper(text.replace("\\:", ":")),
    },
}


class RegistryFiles:
    """Each file is read once, and none that lies outside the project."""

    def __init__(self, top: str) -> None:
        self._top = os.path.realpath(top)
        self._read: set[str] = set()
        self._room = _MOST_BYTES

    def settings(self, ecosystem: str, folder: str) -> Iterator[Source]:
        """From `folder` up to the project's top, as tools look for them."""
        folder = os.path.realpath(folder)
        while is_within(folder, self._top):
            for name, read in _READERS.get(ecosystem, {}).items():
                yield from (
                    each for each in read(self._text(f"{folder}/{name}")) if isinstance(each.url, str)
                )
            if folder == (folder := os.path.dirname(folder)):
                return

    def requirements(self, path: str) -> Iterator[Source]:
        """With the files that it includes."""
        waiting = [path]
        for each in waiting:
            text = self._text(each)
            yield from _requirements(text)
            included = (os.path.join(os.path.dirname(each), name) for name in _INCLUDE.findall(text))
            waiting += [*included][: _MOST_FILES - len(waiting)]

    def _text(self, path: str) -> str:
        real = "" if "\0" in path else os.path.realpath(path)
        is_new = real not in self._read and len(self._read) < _MOST_FILES
        data = read_start(real, self._room // 2) if is_new and is_within(real, self._top) else None
        if not data:
            return ""
        self._read.add(real)
        self._room -= len(data)
        return decode_saved(data, "replace").replace("\r\n", "\n")


def _parsed(parse: Callable[[str], Any], text: str, *keys: str) -> list[Any]:
    with suppress(ValueError, RecursionError):
        return _at(parse(text), *keys) if len(text) <= _LARGEST_PARSED else []
    return []


def _at(value: Any, *keys: str) -> list[Any]:
    """All that stands under these keys, through any lists, whatever shape the document has."""
    found = value if isinstance(value, list) else [value]
    for key in keys:
        below = (each[key] for each in found if isinstance(each, dict) and key in each)
        found = [item for each in below for item in (each if isinstance(each, list) else [each])]
    return found
