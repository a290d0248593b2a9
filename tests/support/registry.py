"""npm and PyPI registries on loopback, which real npm, pip and uv can install from.

with NpmRegistry() as registry:
    registry.publish("left-pod", "1.0.0", days_old=3, scripts={"postinstall": "touch marker"})
    monkeypatch.setenv("npm_config_registry", registry.index)   # or `registry.variables`, for every tool
    registry.omit = {"time"}                                    # as a mirror may
    registry.fault = Response("{", 200)                         # or a function of the request

Both are `Site`s, so they record `requests` and `paths`, and `pages` comes before what is published.
"""

import base64
import gzip
import hashlib
import html
import io
import json
import re
import tarfile
import time
import zipfile
from datetime import UTC, datetime, timedelta
from email import message_from_bytes
from pathlib import Path
from urllib.parse import unquote, urlsplit

from tests.support.sites import Response, Site

OLD = 400  # days
SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def as_json(document, kind="application/json"):
    return Response(json.dumps(document), headers=(("Content-Type", kind),))


def tarball(folder, files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{folder}/{name}")
            member.size, member.mode, member.mtime = len(text.encode()), 0o755, 499162500
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class _Registry(Site):
    def __init__(self, **options):
        super().__init__(**options)
        self.omit = set()  # names of fields that are left out, at any depth
        self.delay = 0  # seconds before each answer
        self.fault = None  # answers every request in place of the registry
        self.authorization = None  # the header that it insists on
        self.compresses = False

    def answer(self, request):
        time.sleep(self.delay)
        response = super().answer(request)
        if self.fault is not None:
            response = self.fault(request) if callable(self.fault) else self.fault
            return response if isinstance(response, Response) else Response(response)
        if self.authorization and request.headers["Authorization"] != self.authorization:
            return Response("who are you?", 401, (("WWW-Authenticate", 'Basic realm="registry"'),))
        if response.status == 404:
            response = self.metadata(unquote(urlsplit(request.path).path), request) or response
        if self.compresses and "gzip" in request.headers.get("Accept-Encoding", ""):
            body = response.body.encode() if isinstance(response.body, str) else response.body
            headers = (*response.headers, ("Content-Encoding", "gzip"))
            return Response(gzip.compress(body), response.status, headers)
        return response

    def trimmed(self, value):
        if isinstance(value, dict):
            return {key: self.trimmed(each) for key, each in value.items() if key not in self.omit}
        return [self.trimmed(each) for each in value] if isinstance(value, list) else value


class NpmRegistry(_Registry):
    def __init__(self, **options):
        super().__init__(**options)
        self.index = f"{self.url}/"
        self.variables = {"npm_config_registry": self.index, "YARN_NPM_REGISTRY_SERVER": self.index}
        self.packuments = {}

    def publish(self, name, version="1.0.0", *, days_old=OLD, files=None, tag="latest", **fields):
        """`fields` go into package.json: `scripts`, `bin`, `dependencies`, `deprecated`."""
        repository = {"type": "git", "url": f"git+https://code.example/{name.lstrip('@')}.git"}
        manifest = {"name": name, "version": version, "repository": repository, **fields}
        contents = {"package.json": json.dumps(manifest), "index.js": "", **(files or {})}
        self._add(manifest, tarball("package", contents), days_old, tag)

    def publish_file(self, path, *, days_old=OLD, tag="latest"):
        """What `npm pack` made."""
        with tarfile.open(path) as archive:
            member = next(each for each in archive if re.fullmatch(r"[^/]+/package\.json", each.name))
            manifest = json.load(archive.extractfile(member))
        self._add(manifest, Path(path).read_bytes(), days_old, tag)

    def unpublish(self, name, version=None):
        """As npm leaves things: the times stay."""
        packument = self.packuments[name]
        if version is None:
            gone = {"time": days_ago(1), "versions": [*packument["versions"]]}
            self.packuments[name] = {"name": name, "time": {**packument["time"], "unpublished": gone}}
            return
        del packument["versions"][version]
        packument["dist-tags"] = {"latest": [*packument["versions"]][-1]}

    def hold(self, name):
        """As npm's security team does with malware."""
        self.packuments.pop(name, None)
        self.publish(
            name, "0.0.1-security", description="security holding package", repository="npm/security-holder"
        )

    def metadata(self, path, _):
        packument = self.packuments.get(path.strip("/"))
        return packument and as_json(self.trimmed(packument))

    def _add(self, manifest, data, days_old, tag):
        name, version, when = manifest["name"], manifest["version"], days_ago(days_old)
        path = f"/{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
        self.pages[path] = data
        dist = {
            "tarball": self.url + path,
            "shasum": hashlib.sha1(data).hexdigest(),
            "integrity": f"sha512-{base64.b64encode(hashlib.sha512(data).digest()).decode()}",
        }
        publisher = {"name": "test-publisher"}
        empty = {"name": name, "dist-tags": {}, "versions": {}, "time": {}, "maintainers": [publisher]}
        packument = self.packuments.setdefault(name, empty)
        packument["versions"][version] = {**manifest, "dist": dist, "_npmUser": publisher}
        packument["dist-tags"] = {"latest": version, **packument["dist-tags"], tag: version}
        times = packument["time"]
        times |= {version: when, "created": min(when, times.get("created", when)), "modified": when}


def _normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def wheel(name, version, files, entry_points=None, metadata="", tag="py3-none-any"):
    info = f"{_normal(name).replace('-', '_')}-{version}.dist-info"
    contents = {
        **files,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: {tag}\n",
    }
    if entry_points:
        lines = "".join(f"{program} = {target}\n" for program, target in entry_points.items())
        contents[f"{info}/entry_points.txt"] = f"[console_scripts]\n{lines}"
    contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in (*contents, f"{info}/RECORD"))
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for path, text in contents.items():
            archive.writestr(path, text)
    return packed.getvalue()


# A back end of its own, so that building needs nothing from an index.
_PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
_BACKEND = """import base64, os
{code}
def build_wheel(folder, config_settings=None, metadata_directory=None):
    with open(os.path.join(folder, {name!r}), "wb") as file:
        file.write(base64.b64decode({data!r}))
    return {name!r}
"""


class PypiRegistry(_Registry):
    def __init__(self, **options):
        super().__init__(**options)
        self.index = f"{self.url}/simple/"
        self.variables = {"PIP_INDEX_URL": self.index, "UV_DEFAULT_INDEX": self.index}
        self.projects = {}  # the files of each
        self.statuses = {}  # as in PEP 792: "quarantined", "archived", "deprecated"
        self.speaks_json = True  # otherwise only PEP 503's HTML, which has no times
        self.has_json_api = True  # /pypi/NAME/json

    def publish(
        self,
        name,
        version="1.0.0",
        *,
        days_old=OLD,
        files=None,
        entry_points=None,
        requires=(),
        build_code=None,
        yanked=False,
        requires_python=None,
        tag="py3-none-any",
    ):
        """A wheel; or with `build_code`, even "", only a source archive whose build runs that Python."""
        module = _normal(name).replace("-", "_")
        metadata = "".join(f"Requires-Dist: {each}\n" for each in requires)
        data = wheel(name, version, files or {f"{module}/__init__.py": ""}, entry_points, metadata, tag)
        filename = f"{module}-{version}-{tag}.whl"
        if build_code is not None:
            backend = _BACKEND.format(code=build_code, name=filename, data=base64.b64encode(data))
            info = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            sources = {"pyproject.toml": _PYPROJECT, "backend.py": backend, "PKG-INFO": info}
            filename, data = f"{module}-{version}.tar.gz", tarball(f"{module}-{version}", sources)
        self._add(name, version, filename, data, days_old, yanked, requires_python)

    def publish_file(self, path, *, days_old=OLD, yanked=False):
        """A wheel, as from `pip download`."""
        with zipfile.ZipFile(path) as archive:
            member = next(each for each in archive.namelist() if each.endswith(".dist-info/METADATA"))
            about = message_from_bytes(archive.read(member))
        data, python = Path(path).read_bytes(), about["Requires-Python"]
        self._add(about["Name"], about["Version"], Path(path).name, data, days_old, yanked, python)

    def metadata(self, path, request):
        found = re.fullmatch(r"/simple/([^/]+)/?|/pypi/([^/]+)(?:/[^/]+)?/json", path)
        name = found and _normal(found[1] or found[2])
        if name not in self.projects:
            return None
        status = self.statuses.get(name, "active")
        files = self.trimmed([] if status == "quarantined" else self.projects[name])
        if found[2]:
            info = {"author": "test-publisher", "project_urls": {"Source": f"https://code.example/{name}"}}
            return as_json(self.trimmed({"info": info})) if self.has_json_api else None
        if self.speaks_json and SIMPLE_JSON in request.headers.get("Accept", ""):
            page = {"meta": {"api-version": "1.0"}, "name": name, "project-status": {"status": status}}
            return as_json({**self.trimmed(page), "files": files}, SIMPLE_JSON)
        head = f'<!DOCTYPE html><html><head><meta name="pypi:project-status" content="{status}"></head>'
        page = f"{head}<body>{''.join(map(_link, files))}</body></html>"
        return Response(page, headers=(("Content-Type", "text/html"),))

    def _add(self, name, version, filename, data, days_old, yanked, requires_python):
        self.pages[f"/files/{filename}"] = data
        self.projects.setdefault(_normal(name), []).append(
            {
                "filename": filename,
                "url": f"{self.url}/files/{filename}",
                "hashes": {"sha256": hashlib.sha256(data).hexdigest()},
                "requires-python": requires_python,
                "size": len(data),
                "upload-time": days_ago(days_old),
                "yanked": yanked,
            }
        )


def _link(file):
    attributes = {"href": f"{file['url']}#sha256={file['hashes']['sha256']}"}
    if file.get("requires-python"):
        attributes["data-requires-python"] = file["requires-python"]
    if yanked := file.get("yanked"):
        attributes["data-yanked"] = "" if yanked is True else yanked
    written = " ".join(f'{key}="{html.escape(value)}"' for key, value in attributes.items())
    return f"<a {written}>{file['filename']}</a><br>\n"
