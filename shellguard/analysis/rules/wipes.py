"""Wiping files and disks"""

import re

from shellguard.analysis.effects.paths import as_text, resolve
from shellguard.analysis.effects.sensitive_paths import STARTUP_FILES
from shellguard.analysis.effects.values import emptied, shown
from shellguard.analysis.effects.vocabulary import Change, Changes, ChangesAccess, Deletes, Loses, Writes
from shellguard.analysis.rules.rule import Hit, Tag, changed, rule
from shellguard.analysis.rules.stakes import SETTINGS, Stake, stake_in, vital_name, whole_folder
from shellguard.analysis.verdict import Level
from shellguard.lazy import regex

_DISK = regex(
    r"/dev/(?:[shv]d[A-Za-z\W]|xvd|nvme|mmcblk|r?disk|md[0-9]|dm-|ada[0-9]|k?mem$|\W|(?!shm|fd|pt[sy]|tty|input|usb)\w+/)"
    r"|\W+\w*(?:DISK|DEV|DEVICE|DRIVE)\W$"  # a variable alone
)
_NO_TRASH = "Nothing goes to the trash."


def _stake(effect: Deletes) -> Stake:
    stake = stake_in(effect.path, recursive=effect.recursive)
    if (effect.mistake or effect.is_own) and stake < Stake.EVERYTHING:
        return Stake.NOTHING  # a mistake has a rule of its own
    # A mirror deletes only what its source lacks, and a folder of one's own is its usual target.
    is_own_folder = effect.selective and (effect.site.remote or not effect.path.startswith(("~", "/")))
    return min(stake, Stake.UNKNOWN) if is_own_folder and stake < Stake.EVERYTHING else stake


def describe_delete(effect: Deletes) -> str:
    start, found_by_search, name = shown(effect.path).rpartition("**/")
    folder = whole_folder(start.rstrip("/") or ("/" if start else ".") if found_by_search else effect.path)
    place = {".": "this folder", "..": "the folder above"}.get(folder, shown(folder))
    if found_by_search:
        return f"deletes {'files' if name == '…' else 'every ' + name} under {place}"
    if effect.selective:
        return f"deletes whatever in {place} the source lacks"
    return (
        f"deletes everything in {place}"
        if folder != effect.path or folder in (".", "..")
        else f"deletes {place}"
    )


@rule(
    "wipes-home-or-system",
    Level.DANGER,
    tags=[Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence=_NO_TRASH,
    advice="Edit it to name the one folder that you mean.",
    fires=["rm -rf ~/", "cd / && sudo rm -r *", "find ~ -type f -delete", "rm -rf build/ ~"],
    quiet=["rm -rf ~/.cache/pip", "echo 'never run rm -rf /'"],
)
def wipes_home_or_system(effect: Deletes) -> str | None:
    """The root, a home folder or a folder that the system needs is deleted, or all that is in one."""
    if _stake(effect) is not Stake.EVERYTHING:
        return None
    name = vital_name(effect.path) or ""
    if name == "your home folder" and not effect.path.startswith("~"):
        name = "a home folder"
    return (
        f"deletes {shown(whole_folder(effect.path))}, {name}" if name.startswith("a ") else f"deletes {name}"
    )


@rule(
    "empty-variable-delete",
    Level.CAUTION,
    tags=[Tag.LOSES_FILES, Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence="Nothing in the paste makes sure that the variable has a value.",
    advice='Write `rm -rf "${NAME:?}"/*`, which stops if the variable is empty.',
    fires=['rm -rf "$BUILD_DIR"/*', "rm -rf ~/$PROJECT"],
    quiet=['rm -rf "${BUILD_DIR:?}"/*', 'rm -rf "$BUILD_DIR"', 'd=$(mktemp -d); rm -rf "$d"/*'],
)
def empty_variable_delete(effect: Deletes) -> str | None:
    """A recursive delete would reach the root or home if a variable in its path were empty."""
    path, variables = emptied(effect.path)
    if not (variables and path and effect.recursive):
        return None
    name = vital_name(resolve(as_text(path), "."))
    return name and f"deletes {name} if ${variables[0]} is empty"


@rule(
    "deletes-files",
    Level.CAUTION,
    tags=[Tag.LOSES_FILES, Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence=_NO_TRASH,
    advice="Look at it with `ls` first, or move it aside with `mv`.",
    fires=["rm -rf ~/Documents", "rm -rf .git", "rm -rf *", "sudo rm -r /var/lib/mysql", "crontab -r"],
    quiet=["rm -rf node_modules dist", "find . -name '*.pyc' -delete", "rm notes.txt", "rm -rf /tmp/build-1"],
)
def deletes_files(effect: Deletes | Changes) -> str | None:
    """Files that are likely someone's work, keys or data are deleted. Build output, caches and
    temporary files are routine.
    """
    if isinstance(effect, Deletes):
        return describe_delete(effect) if _stake(effect) is Stake.WORK else None
    return changed(effect, Change.FILES)


@rule(
    "unchecked-cd",
    Level.CAUTION,
    tags=[Tag.LOSES_FILES, Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence="If the folder is not there, the shell goes on where it was. Nothing goes to the trash.",
    advice="Join the commands with `&&`, as in `cd build && rm -rf *`.",
    fires=["cd /tmp/build\nrm -rf *", "pushd out; find . -delete", "cd /; cd app; chmod -R 777 ."],
    quiet=["cd build && rm -rf *", "mkdir -p /tmp/build; cd /tmp/build; rm -rf *", "cd ios; rm -rf build"],
)
def unchecked_cd(effect: Deletes | ChangesAccess) -> str | None:
    """A delete, or a change of permissions, would do harm elsewhere if the `cd` before it failed, and
    nothing such as `&&`, `|| exit` or `set -e` rules that out.
    """
    if not effect.fallback or (isinstance(effect, Deletes) and effect.mistake):
        return None
    name, folders = effect.fallback
    for path in (resolve(name, folder) for folder in folders):
        if isinstance(effect, Deletes):
            strayed = effect._replace(path=path)
            is_graver = _stake(strayed) > max(_stake(effect), Stake.UNKNOWN)
            is_graver = is_graver and _is_work_anywhere(name, effect)
            is_blind = _stake(effect) <= Stake.UNKNOWN and _takes_any_name(name, effect)
            harm = describe_delete(strayed) if is_graver or is_blind else None
        else:
            harm = None if broken_access(effect) else broken_access(effect._replace(path=path))
        if harm:
            return f"{harm} if the cd before it fails"
    return None


def _takes_any_name(name: str, effect: Deletes) -> bool:
    """A mirror onto the current folder does, and a search in it by age or size."""
    return shown(resolve(name, ".")) == ("*" if effect.selective else "**/…")


def _is_work_anywhere(name: str, effect: Deletes) -> bool:
    """As `*` and `src` are. A name like `old-checkout` is unlikely to be in the wrong folder too."""
    path = resolve(name, ".")
    if whole_folder(path).strip("./"):
        path = path.replace("../", "")
    return stake_in(path, recursive=effect.recursive) >= Stake.WORK


@rule(
    "deletes-folder",
    Level.NOTE,
    tags=[Tag.LOSES_FILES, Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence=_NO_TRASH,
    advice="Look at it with `ls` first.",
    fires=["rm -rf old-checkout", "sudo rm -rf /usr/local/go"],
    quiet=["rm -rf build"],
)
def deletes_folder(effect: Deletes) -> str | None:
    """A folder is deleted whose name says nothing of its worth, or that holds an installed tool."""
    return describe_delete(effect) if _stake(effect) is Stake.UNKNOWN and not unchecked_cd(effect) else None


@rule(
    "overwrites-file",
    Level.CAUTION,
    tags=[Tag.LOSES_FILES, Tag.OVERWRITES, Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence="What the file holds now is lost.",
    advice="Add to it with `>>`, or copy the file first.",
    fires=["echo 'export A=1' > ~/.zshrc", "echo '[core]' | tee .git/config", "INFO copying a.txt -> b.txt"],
    quiet=["echo 'export A=1' >> ~/.zshrc", "sort a.txt > b.txt"],
)
def overwrites_file(effect: Writes) -> str | None:
    """A file of settings or keys is replaced, or an arrow in pasted output would act as `>`."""
    if effect.by_arrow and re.match(r"[A-Za-z_./~]", effect.path):  # in `x => {`, no file is named
        return f"has a stray > that would overwrite {shown(effect.path)}"
    name = effect.path.rpartition("/")[2]
    is_startup_file = STARTUP_FILES.find_exactly(effect.path) and not name.endswith((".d", "hooks"))
    holds_data = name.endswith((".db", ".sqlite", ".sqlite3", ".tfstate")) and not effect.content.text.strip()
    if (
        effect.replaces
        and not effect.mistake
        and not name.endswith(".pub")
        and (is_startup_file or holds_data or SETTINGS.find(effect.path))
    ):
        return f"overwrites {shown(effect.path)}"
    return None


@rule(
    "loses-only-copy",
    Level.CAUTION,
    tags=[Tag.LOSES_FILES, Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    in_place=True,
    consequence=_NO_TRASH,
    advice="Copy what you want to keep first, or commit it if it belongs in git.",
    fires=["rm -rf billing", "find . -name '*.env' -delete", "cp .env.example .env", "echo A=1 > .env"],
    quiet=["rm -rf dist docs debug.log", "cp .env .env.bak && cp .env.example .env", "rm notes.txt"],
)
def loses_only_copy(effect: Loses) -> Hit | None:
    """A delete or an overwrite takes something that exists nowhere else: uncommitted changes, untracked
    files, ignored files that cannot be rebuilt, unpushed history, or files outside any repository. So may
    a recursive delete that there was no time to look into.
    """
    return None if effect.is_minor else Hit(effect.what, facts=effect.facts)


@rule(
    "has-no-copy",
    Level.NOTE,
    tags=[Tag.LOSES_FILES, Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    in_place=True,
    consequence=_NO_TRASH,
    advice="Copy it first if you may want it back.",
    fires=["rm notes.txt", "date > notes.txt"],
    quiet=["rm README.md", "date >> notes.txt", "date > today.txt"],
)
def has_no_copy(effect: Loses) -> Hit | None:
    """One plainly named file is removed, or an output file is written again, and git has no copy of it.
    It holds no settings, keys or data.
    """
    return Hit(effect.what, facts=effect.facts) if effect.is_minor else None


@rule(
    "erases-disk",
    Level.CAUTION,
    tags=[Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence="All that is on it is lost, and disks are named differently on each machine.",
    advice="Check which disk is which with `lsblk` or `diskutil list`.",
    fires=[
        "sudo dd if=os.img of=/dev/sda",
        "sudo mkfs.ext4 /dev/nvme0n1p2",
        "diskutil eraseDisk APFS New disk2",
    ],
    quiet=["dd if=/dev/zero of=test.img bs=1M count=10", "sudo fdisk -l /dev/sda", "sudo mkswap /swapfile"],
)
def erases_disk(effect: Writes | Changes) -> str | None:
    """A disk, partition or volume is written over, formatted or removed."""
    if isinstance(effect, Writes) and _DISK.match(effect.path):
        return f"writes over the disk {shown(effect.path)}"
    return changed(effect, Change.DISK)


@rule(
    "breaks-permissions",
    Level.DANGER,
    tags=[Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence="Logins and sudo can stop working, and the old permissions cannot be brought back.",
    advice="Edit it to name the one folder that you mean.",
    fires=["sudo chmod -R 777 /", "sudo chown -R $USER /usr"],
    quiet=["chmod -R u+w build", "sudo chown -R $USER ~/.npm", "sudo chown -R $USER ~"],
)
def breaks_permissions(effect: ChangesAccess) -> str | None:
    """The permissions or owner of everything in the root, a system folder or home are changed."""
    return broken_access(effect)


def broken_access(effect: ChangesAccess) -> str | None:
    locks_out = re.fullmatch(r"0+|a?-\w*x\w*", effect.mode or "")
    name = vital_name(effect.path) if effect.recursive or locks_out else None
    if effect.mode:
        only_for_the_owner = bool(re.fullmatch(r"u\+\w+|\+[xX]|[go]+-\w+", effect.mode))
    else:
        only_for_the_owner = not (effect.owner or "").startswith(("root", "nobody", "0"))
    if not name or (name == "your home folder" and only_for_the_owner):
        return None
    setting = "permissions" if effect.mode else "owner"
    return f"changes the {setting} of everything in {shown(whole_folder(effect.path))}"


@rule(
    "fork-bomb",
    Level.DANGER,
    tags=[Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence="The machine freezes until it is restarted, and unsaved work is lost.",
    advice="Reject it.",
    fires=[":(){ :|:& };:", "spawn() { spawn & spawn; }; spawn"],
    quiet=['walk() { for d in "$1"/*/; do [ -d "$d" ] && walk "$d" | sort; done; }; walk .'],
)
def fork_bomb(effect: Changes) -> str | None:
    """A function starts itself in new processes, with no condition to end it."""
    return changed(effect, Change.FORK_BOMB)


@rule(
    "shuts-down",
    Level.CAUTION,
    tags=[Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence="Unsaved work is lost, and a remote machine may not come back.",
    advice="Save your work first, and check which machine this is with `hostname`.",
    fires=["sudo shutdown -h now", "sudo systemctl reboot", "kill -9 -1"],
    quiet=["sudo shutdown -c", "last reboot", "kill -9 4242"],
)
def shuts_down(effect: Changes | Writes) -> str | None:
    """The machine is stopped or restarted, or every process is ended."""
    if isinstance(effect, Writes) and effect.path == "/proc/sysrq-trigger":
        return "gives the kernel an emergency order, such as to crash or restart"
    return changed(effect, Change.POWER)
