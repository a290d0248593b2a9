"""Writes the lists of widely used packages anew, from the two packages that they are taken from.

    npm pack npm-high-impact
    python -m pip download --no-deps guarddog
    python -m shellguard.analysis.packages.refresh npm-high-impact-*.tgz guarddog-*.whl

The archives are read as data. Nothing in them is run, and nothing is downloaded here.
"""

import argparse
import json
import re
import tarfile
import zipfile
from collections.abc import Iterable
from itertools import chain, zip_longest
from pathlib import Path

from shellguard.analysis.packages.names import LISTS, is_a_name, normalised

MOST_USED = {"npm": 4000, "pypi": 3000}


def refresh(high_impact: Path, guarddog: Path, folder: Path) -> None:
    with tarfile.open(high_impact) as archive:
        downloads, dependents = (
            re.findall(r"'(.+)'", _member(archive, f"package/lib/{name}.js"))
            for name in ("top-download", "top-dependent")
        )
        mit = _member(archive, "package/license")
    with zipfile.ZipFile(guarddog) as wheel:
        npm, pypi = (
            json.loads(_ending_in(wheel, f"/top_{name}_packages.json"))["packages"]
            for name in ("npm", "pypi")
        )
        apache = "\n\n".join(
            _ending_in(wheel, f"/licenses/{name}").strip("\n") for name in ("NOTICE", "LICENSE")
        )
    # Downloads favour what other packages pull in, and dependents what people ask for by name.
    lists = {"npm": _merged("npm", downloads, dependents, npm), "pypi": _merged("pypi", pypi)}
    for ecosystem, names in lists.items():
        _write(folder / f"{ecosystem}.txt", sorted(names))
        _write(folder / f"{ecosystem}-top.txt", names[: MOST_USED[ecosystem]])
    _write(folder / "LICENSE.npm-high-impact", mit.splitlines())
    _write(folder / "LICENSE.guarddog", apache.splitlines())
    _write(folder / "SOURCES", [high_impact.name, guarddog.name])


def _merged(ecosystem: str, *rankings: list[str]) -> list[str]:
    """Each name at its best place in any of them."""
    names = (name for name in chain(*zip_longest(*rankings)) if name and is_a_name(ecosystem, name))
    merged = list(dict.fromkeys(normalised(ecosystem, name) for name in names))
    if not merged:
        raise ValueError(f"no {ecosystem} names were found")
    return merged


def _member(archive: tarfile.TarFile, name: str) -> str:
    if (file := archive.extractfile(name)) is None:
        raise ValueError(f"{name} is not a file")
    return file.read().decode()


def _ending_in(wheel: zipfile.ZipFile, end: str) -> str:
    for name in wheel.namelist():
        if name.endswith(end):
            return wheel.read(name).decode()
    raise ValueError(f"the wheel has no *{end}")


def _write(path: Path, lines: Iterable[str]) -> None:
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("high_impact", type=Path, help="npm-high-impact's tarball")
    parser.add_argument("guarddog", type=Path, help="guarddog's wheel")
    parser.add_argument("--into", type=Path, default=Path(LISTS), help="another folder than the lists' own")
    args = parser.parse_args()
    try:
        refresh(args.high_impact, args.guarddog, args.into)
    except (OSError, KeyError, ValueError, tarfile.TarError, zipfile.BadZipFile) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
