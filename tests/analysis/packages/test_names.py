"""The shipped lists, and the script that writes them."""

import io
import json
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from shellguard.analysis.packages.names import ECOSYSTEMS, LISTS, is_a_name, is_widely_used, normalised
from shellguard.analysis.packages.refresh import refresh


def listed(file):
    return Path(LISTS, file).read_text().split()


@pytest.mark.parametrize("ecosystem", ECOSYSTEMS)
def test_the_search_finds_every_name_and_none_between_them(ecosystem):
    names = listed(f"{ecosystem}.txt")
    assert len(names) > 14_000 and names == sorted(set(names))
    assert set(listed(f"{ecosystem}-top.txt")) <= set(names)
    assert all(is_widely_used(ecosystem, name) for name in names)
    assert not any(is_widely_used(ecosystem, f"{name}0zq") for name in [*names[::50], names[-1], "0", "zzzz"])


@pytest.mark.parametrize("ecosystem", ECOSYSTEMS)
def test_the_tools_are_spelled_as_they_are_searched_for(ecosystem):
    for name in listed(f"{ecosystem}-tools.txt"):
        assert is_a_name(ecosystem, name) and name == normalised(ecosystem, name)


def test_only_pypi_takes_other_spellings_for_the_same_package():
    assert is_widely_used("pypi", "Typing__Extensions") and is_widely_used("pypi", "ruamel.yaml")
    assert not is_widely_used("npm", "Express") and not is_widely_used("npm", "fs_extra")


@pytest.mark.parametrize("name", ["", "react\nreact-dom", "\udcff", "r" * 10_000])
def test_odd_text_is_no_name(name):
    assert not is_widely_used("npm", name)


@pytest.mark.parametrize(("text", "loaded"), [("git status", []), ("npm i express", ["names"])])
def test_a_check_loads_only_what_its_text_needs(text, loaded):
    code = f"import sys, shellguard.guard.assess as a; a.assess({text!r}, 'bash'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    prefixes = "shellguard.analysis.packages.", "shellguard.guard.packages."
    found = [each.rpartition(".")[2] for each in modules.split() if each.startswith(prefixes)]
    assert found == loaded


def test_the_lists_are_refreshed_from_the_two_archives(tmp_path):
    members = {
        "package/lib/top-download.js": "export const a = [\n  'semver',\n  'debug',\n  'no name'\n]",
        "package/lib/top-dependent.js": "export const b = [\n  'react',\n  'semver'\n]",
        "package/license": "MIT",
    }
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    with zipfile.ZipFile(tmp_path / "b.whl", "w") as wheel:
        wheel.writestr("g/top_npm_packages.json", json.dumps({"packages": ["chalk"]}))
        wheel.writestr("g/top_pypi_packages.json", json.dumps({"packages": ["Ruamel.YAML", "boto3"]}))
        wheel.writestr("g/licenses/NOTICE", "Notice")
        wheel.writestr("g/licenses/LICENSE", "Apache")
    refresh(tmp_path / "a.tgz", tmp_path / "b.whl", tmp_path)
    assert (tmp_path / "npm-top.txt").read_text() == "semver\nreact\nchalk\ndebug\n"
    assert (tmp_path / "npm.txt").read_text() == "chalk\ndebug\nreact\nsemver\n"
    assert (tmp_path / "pypi.txt").read_text() == "boto3\nruamel-yaml\n"
    assert (tmp_path / "LICENSE.guarddog").read_text() == "Notice\n\nApache\n"
