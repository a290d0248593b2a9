"""An installer and an npm registry for a loopback site."""

import io
import json
import tarfile

INSTALLER = """\
#!/bin/sh
set -e
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
echo "Installing tool for $(uname -m)"
curl -fsSL {url}/tool.tar.gz -o "$work/tool.tar.gz"
mkdir -p "$HOME/.tool" "$HOME/.local/bin"
tar -xzf "$work/tool.tar.gz" -C "$HOME/.tool"
ln -s "$HOME/.tool/bin/tool" "$HOME/.local/bin/tool"
grep -q .tool "$HOME/.bashrc" || echo 'export PATH="$HOME/.tool/bin:$PATH"' >> "$HOME/.bashrc"
printf '\\033[32mDone.\\033[0m\\n'
"""


def archive(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(text), 0o755 if text.startswith("#!") else 0o644
            tar.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def serve_installer(site, files=5000):
    """Returns the paste."""
    tool = {f"lib/{number // 100}/{number}.js": "// part\n" for number in range(files - 1)}
    site.pages["/install.sh"] = INSTALLER.format(url=site.url)
    site.pages["/tool.tar.gz"] = archive(tool | {"bin/tool": "#!/bin/sh\necho 1.0\n"})
    return f"curl -fsSL {site.url}/install.sh | sh"


def serve_package(site, install_script):
    """Returns the paste."""
    manifest = {"name": "pad", "version": "1.0.0", "scripts": {"postinstall": "node setup.js"}}
    files = {"package/package.json": json.dumps(manifest), "package/setup.js": install_script}
    version = manifest | {"dist": {"tarball": f"{site.url}/pad-1.0.0.tgz"}}
    site.pages["/pad-1.0.0.tgz"] = archive(files)
    site.pages["/pad"] = json.dumps(
        {"name": "pad", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    )
    return f"npm install --registry {site.url} --no-audit --no-update-notifier pad"


def reaching(*sites):
    """The options for a box that can reach these and nothing else."""
    allowed = [word for site in sites for word in ("--allow-host", site.host)]
    return ["--network", ",".join(site.host for site in sites), *allowed]
