"""Generated trees with odd names, harmless scripts that change them, and what a tree holds."""

import os
import shlex
import stat
import subprocess

NAMES = (
    *("a", "b", "notes.txt", "src", "with space", "-rf", "--", "new\nline", "tab\there", "quote'\"s"),
    *("*", "?[x]", "back\\slash", "$HOME", "café", "日本語", "\x1b[31mred", "latin\udce9"),
    *(".hidden", "...", " ", "a,b:c", "x" * 200),
)
FILE_MODES = (0o644, 0o644, 0o600, 0o755, 0o444, 0o640)
FOLDER_MODES = (0o755, 0o755, 0o700, 0o775)


def content(random):
    return random.choice(
        (b"", b"one\ntwo\n", b"no end", b"\r\n", random.randbytes(50), random.randbytes(200_000))
    )


def grow(random, top, depth=0):
    top.mkdir(exist_ok=True)
    for name in random.sample(NAMES, random.randint(0 if depth else 4, 6)):
        path, kind = top / name, random.choice(("file", "file", "folder", "link"))
        if kind == "link":
            path.symlink_to(f"./{random.choice(NAMES)}.gone" if random.random() < 0.5 else ".")
        elif kind == "folder" and depth < 2:
            grow(random, path, depth + 1)
            path.chmod(random.choice(FOLDER_MODES))
        else:
            path.write_bytes(content(random))
            path.chmod(random.choice(FILE_MODES))


def snapshot(top):
    """Each path below `top`, with its kind, its mode, and its content or target."""
    found = {}
    for folder, folders, files in os.walk(top):
        for name in (*folders, *files):
            path = os.path.join(folder, name)
            mode = os.lstat(path).st_mode
            if stat.S_ISREG(mode):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, top)] = "file", stat.S_IMODE(mode), file.read()
            elif stat.S_ISLNK(mode):
                found[os.path.relpath(path, top)] = "link", 0, os.readlink(path)
            else:
                found[os.path.relpath(path, top)] = (
                    "folder" if stat.S_ISDIR(mode) else "special",
                    stat.S_IMODE(mode),
                    None,
                )
    return found


def change_at_random(random, top, steps=8):
    """Changes the tree at `top`, and returns a bash script that does the same to its like."""
    lines = []
    for _ in range(steps):
        lines.append(_step(random, snapshot(top)))
        subprocess.run(["bash", "-c", lines[-1]], cwd=top, check=True, capture_output=True)
    return "\n".join(lines)


def _step(random, tree):
    def among(*kinds):
        return random.choice(sorted(path for path, (kind, *_) in tree.items() if kind in kinds) or [None])

    def quoted(path):
        return shlex.quote(f"./{path}")

    folder = among("folder") if random.random() < 0.6 else None
    new = os.path.join(folder or "", f"{random.choice(NAMES)}{random.randrange(1000)}")
    steps = [
        f"printf 'new\\0\\377' >{quoted(new)}",
        f": >{quoted(new)}",
        f"seq 40000 >{quoted(new)}",
        f"mkdir {quoted(new)}",
        f"mkdir -p {quoted(new)}/in/deep && echo x >{quoted(new)}/in/file",
        f"ln -s nowhere {quoted(new)}",
    ]
    if file := among("file"):
        path = quoted(file)
        steps += [
            f"chmod u+w {path} && echo more >>{path}",
            f"chmod u+w {path} && : >{path}",
            f"chmod {random.choice(FILE_MODES):o} {path}",
            f"sed -i s/one/uno/ {path}",
            f"touch {path}",
            f"ln {path} {quoted(new)}",
        ]
    if anything := among("file", "folder", "link"):
        path = quoted(anything)
        steps += [
            f"rm -rf {path}",
            f"rm -rf {path} && echo replaced >{path}",
            f"rm -rf {path} && mkdir {path} && echo in >{path}/a",
            f"rm -rf {path} && ln -s other {path}",
            *[f"mv -T {path} {quoted(new)}"] * 2 * (not new.startswith(f"{anything}/")),
        ]
    if folder:
        steps.append(f"chmod {random.choice(FOLDER_MODES):o} {quoted(folder)}")
    return random.choice(steps)
