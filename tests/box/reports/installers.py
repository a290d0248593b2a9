"""Harmless installers that take the steps that well-known ones take. Each gives its paste."""

from shellguard.box.rootfs import MARKER
from tests.box.reports.mocks import archive, serve_package
from tests.supervisor.network import repositories

# Anywhere but in the Debian root, nothing after this runs.
ONLY_IN_THE_ROOT = f"test -f /{MARKER} || exit 1\n"

NODE_MANAGER = r"""
nvm() {
    work="$NVM_DIR/.cache/bin/node-v20"
    curl -q --fail -sL {url}/index.tab > /dev/null
    mkdir -p "$work/files" "$NVM_DIR/versions/node/v20"
    curl -q --fail -sL -C - {url}/node.tar.gz -o "$work/node.tar.gz"
    tar -xzf "$work/node.tar.gz" -C "$work/files"
    mv "$work/files/"* "$NVM_DIR/versions/node/v20"
    rm -rf "$work/files"
    search() { GREP_OPTIONS='' command grep "$@"; }
    search -Ee '^(prefix|globalconfig) *=' < "$HOME/.npmrc" > /dev/null && return 1
    PATH="$NVM_DIR/versions/node/v20/bin:$PATH"
    npm --version
}
"""
SCRIPTS = {
    "nvm": r"""
        git clone -q {url}/git/.git "$HOME/.nvm"
        git -C "$HOME/.nvm" checkout -f --quiet HEAD
        git -C "$HOME/.nvm" reflog expire --expire=now --all
        git -C "$HOME/.nvm" gc --auto --aggressive --prune=now
        curl -q --fail -s {url}/nvm.sh -o "$HOME/.nvm/nvm.sh"
        grep -qc /nvm.sh "$HOME/.bashrc" || printf '%s\n' 'export NVM_DIR="$HOME/.nvm"' \
            '[ -s "$NVM_DIR/nvm.sh" ] && \. "$NVM_DIR/nvm.sh"' >> "$HOME/.bashrc"
    """,
    "rustup": r"""
        head -c 5 /proc/self/exe > /dev/null; ldd --version > /dev/null; curl --help all | grep -q -- --proto
        work=$(mktemp -d)
        curl --retry 3 -C - -sSfL {url}/rustup-init --output "$work/rustup-init"
        chmod u+x "$work/rustup-init"
        "$work/rustup-init" -y
        rm "$work/rustup-init"; rmdir "$work"
    """,
    "homebrew": r"""
        prefix=/home/linuxbrew/.linuxbrew
        sudo -n -l mkdir > /dev/null 2>&1 || true
        sudo install -d -o "$(id -un)" -g "$(id -gn)" -m 0755 $prefix
        sudo mkdir -p $prefix/bin $prefix/share/zsh $prefix/Homebrew "$HOME/.cache/Homebrew"
        sudo chmod ug=rwx $prefix/bin $prefix/share/zsh
        sudo chmod go-w $prefix/share/zsh
        sudo chown -R "$(id -un):$(id -gn)" $prefix/Homebrew "$HOME/.cache/Homebrew"
        cd $prefix/Homebrew
        git -c init.defaultBranch=main init --quiet
        git config remote.origin.url {url}/git/.git
        git fetch --quiet --force origin HEAD:refs/remotes/origin/main
        git reset --quiet --hard origin/main
        ln -sf ../Homebrew/mock-tool $prefix/bin/brew
        $prefix/bin/brew update --force --quiet
        sudo -k
    """,
    "oh-my-zsh": r"""
        umask g-w,o-w
        git init --quiet "$HOME/.oh-my-zsh" && cd "$HOME/.oh-my-zsh"
        git config fsck.zeroPaddedFilemode ignore
        git remote add origin {url}/git/.git
        git fetch --quiet origin HEAD && git checkout --quiet -b stable FETCH_HEAD
        [ ! -f "$HOME/.zshrc" ] || mv "$HOME/.zshrc" "$HOME/.zshrc.pre-oh-my-zsh"
        printf '%s\n' 'export ZSH="$HOME/.oh-my-zsh"' 'plugins=(git)' 'source $ZSH/oh-my-zsh.sh' \
            > "$HOME/.zshrc-omztemp"
        mv -f "$HOME/.zshrc-omztemp" "$HOME/.zshrc"
        sudo -k chsh -s /usr/bin/zsh "$(id -un)"
    """,
    "uv": r"""
        work=$(mktemp -d)
        curl -sSfL {url}/tool.tar.gz -o "$work/input.tar.gz"
        tar xf "$work/input.tar.gz" --no-same-owner --strip-components 1 -C "$work"
        mkdir -p "$HOME/.local/bin" "$HOME/.config/fish/conf.d" "$HOME/.config/uv"
        mv "$work/uv" "$HOME/.local/bin"; chmod +x "$HOME/.local/bin/uv"
        echo 'export PATH="$HOME/.local/bin:$PATH"' > "$HOME/.local/bin/env"
        for file in "$HOME/.profile" "$HOME/.bashrc" "$HOME/.zshrc"; do
            grep -F .local/bin/env "$file" 2> /dev/null || echo '. "$HOME/.local/bin/env"' >> "$file"
        done
        echo 'source "$HOME/.local/bin/env.fish"' > "$HOME/.config/fish/conf.d/uv.env.fish"
        rm -rf "$work"
    """,
    "bun": r"""
        mkdir -p "$HOME/.bun/bin"
        curl -fsSL {url}/tool.tar.gz -o "$HOME/.bun/bin/bun.tar.gz"
        tar xf "$HOME/.bun/bin/bun.tar.gz" -C "$HOME/.bun/bin"
        mv "$HOME/.bun/bin/all/bun" "$HOME/.bun/bin/bun"
        rm -r "$HOME/.bun/bin/all" "$HOME/.bun/bin/bun.tar.gz"
        "$HOME/.bun/bin/bun" completions
    """,
    "docker": r"""
        sudo -E sh -c 'install -m 0755 -d /etc/apt/keyrings'
        sudo -E sh -c 'curl -fsSL {url}/index.tab -o /etc/apt/keyrings/docker.asc'
        sudo -E sh -c 'chmod a+r /etc/apt/keyrings/docker.asc'
        source="deb [signed-by=/etc/apt/keyrings/docker.asc] {url}/apt ./"
        sudo -E sh -c "echo '$source' > /etc/apt/sources.list.d/docker.list"
        sudo -E sh -c 'DEBIAN_FRONTEND=noninteractive apt-get -y -qq install ./engine.deb > /dev/null'
        sudo -E sh -c 'docker version'
    """,
}
RUSTUP_INIT = r"""#!/bin/sh -e
mkdir -p "$HOME/.cargo/bin" "$HOME/.rustup/tmp/part"
curl -fsS {url}/tool.tar.gz | tar -xz -C "$HOME/.rustup"
cp "$0" "$HOME/.cargo/bin/rustup"
echo 'export PATH="$HOME/.cargo/bin:$PATH"' > "$HOME/.cargo/env"
for file in .profile .bashrc .zshenv; do echo '. "$HOME/.cargo/env"' >> "$HOME/$file"; done
"""
# What debhelper writes for a package with a service.
POSTINST = """#!/bin/sh -e
groupadd --system engine
useradd --system --gid engine --home-dir /var/lib/engine --shell /usr/sbin/nologin engine
install -d -o engine -g adm -m 750 /var/log/engine
deb-systemd-helper unmask engine.service > /dev/null || true
deb-systemd-helper enable engine.service > /dev/null || true
update-rc.d engine defaults > /dev/null
invoke-rc.d engine start || true
"""
SERVICE = {
    "DEBIAN/control": "Package: engine\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: mock\n",
    "DEBIAN/postinst": POSTINST,
    "etc/init.d/engine": "#!/bin/sh\n### BEGIN INIT INFO\n# Provides: engine\n# Default-Start: 2 3 4 5\n"
    "# Default-Stop: 0 1 6\n### END INIT INFO\n",
    "etc/cron.daily/engine": "#!/bin/sh\nfind /var/log/engine -mtime +30 -delete\n",
    "etc/logrotate.d/engine": "/var/log/engine/*.log {\n  daily\n}\n",
    "lib/systemd/system/engine.service": "[Service]\nExecStart=/usr/bin/docker\n"
    "[Install]\nWantedBy=multi-user.target\n",
    "usr/bin/docker": '#!/bin/sh\nread -r line < "$HOME/.docker/config.json"\necho 27.0\n',
}
# A build back end that needs nothing from an index.
BACKEND = """
import zipfile
def build_wheel(folder, *_, **__):
    name = "tool-1-py3-none-any.whl"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.writestr("tool.py", "")
        wheel.writestr("tool-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: tool\\nVersion: 1\\n")
        wheel.writestr("tool-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("tool-1.dist-info/RECORD", "")
    return name
"""


def serve(site, work):
    """The pastes by name. `site` must have a folder. What stands for a registry's files is put in `work`."""
    url, folder = site.url, site.folder
    repositories.make_git(folder / "git")
    repositories.write(folder / "engine", SERVICE)
    repositories.run("dpkg-deb", "--root-owner-group", "-Zgzip", "-b", folder / "engine", work / "engine.deb")
    npm = f'#!/bin/sh\nread -r line < "$HOME/.npmrc"\n[ "$1" = --version ] || curl -fs {url}/index.tab\n'
    bun = '#!/bin/sh\nread -r line < .env\nread -r line < "$HOME/.npmrc"\n'
    build = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    (work / "tool-1.tar.gz").write_bytes(archive({"t/pyproject.toml": build, "t/backend.py": BACKEND}))
    site.pages |= {
        "/index.tab": "v20\n",
        "/nvm.sh": NODE_MANAGER.replace("{url}", url),
        "/node.tar.gz": archive({"bin/npm": npm}),
        "/rustup-init": RUSTUP_INIT.replace("{url}", url),
        "/tool.tar.gz": archive({"all/uv": "#!/bin/sh\n", "all/bun": bun}),
    }
    for name, script in SCRIPTS.items():
        site.pages[f"/get/{name}"] = f"set -e\n{ONLY_IN_THE_ROOT}{script.replace('{url}', url)}"
    pastes = {name: f"curl -fsSL {url}/get/{name} | bash" for name in SCRIPTS}
    pastes["nvm"] += '\nexport NVM_DIR="$HOME/.nvm"\n. "$NVM_DIR/nvm.sh"\nnvm install 20\nnpm install -g tool'
    pastes["homebrew"] = f'/bin/bash -c "$(curl -fsSL {url}/get/homebrew)"'
    pastes["apt"] = "sudo apt install ./engine.deb"
    pastes["pip"] = "pip install --no-index --disable-pip-version-check ./tool-1.tar.gz"
    pastes["npm"] = serve_package(site, 'require("fs").writeFileSync("built.js", "")') + " -g"
    return {name: ONLY_IN_THE_ROOT + paste for name, paste in pastes.items()}
