"""Commands that do something else than was meant"""

from shellguard.analysis.effects.paths import as_text, resolve
from shellguard.analysis.effects.sensitive_paths import HISTORY
from shellguard.analysis.effects.values import From, emptied
from shellguard.analysis.effects.vocabulary import (
    Change,
    Changes,
    ChangesAccess,
    Deletes,
    Mistake,
    MistakeKind,
    RunsCode,
    Writes,
)
from shellguard.analysis.rules.rule import Hit, Tag, changed, rule
from shellguard.analysis.rules.stakes import Stake, stake_in
from shellguard.analysis.rules.wipes import broken_access
from shellguard.analysis.verdict import Level
from shellguard.lazy import regex

_ON_FILES = [Tag.LOSES_FILES, Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER]
_NOT_EXECUTABLE = regex(r"a?-\w*x\w*|0?[0246]{1,3}")
_WAYS_IN = {
    f"{folder}/{name}" for folder in ("/bin", "/usr/bin") for name in ("sh", "bash", "zsh", "su", "sudo")
}


def _told(effect: Mistake | Writes | Deletes, kind: MistakeKind) -> Hit | None:
    mistake = effect if isinstance(effect, Mistake) else effect.mistake
    if not mistake or mistake.kind != kind:
        return None
    if isinstance(effect, Deletes) and stake_in(effect.path, recursive=effect.recursive) is Stake.EVERYTHING:
        return None  # a graver rule tells of it
    return Hit(mistake.what, advice=mistake.advice)


@rule(
    "overwrites-input",
    Level.CAUTION,
    tags=_ON_FILES,
    consequence="The output is opened before the input is read, so what the file holds is lost.",
    advice="Write to another file and move that into place: `sort a.txt > a.tmp && mv a.tmp a.txt`.",
    fires=["jq . package.json > package.json", "sort names.txt | tee names.txt", "uniq names.txt names.txt"],
    quiet=["sort -o names.txt names.txt", "jq . a.json | sponge a.json", 'echo "$(sort a.txt)" > a.txt'],
)
def overwrites_input(effect: Writes) -> Hit | None:
    """A command or a pipeline writes to a file that it has yet to read."""
    return _told(effect, "input")


@rule(
    "edit-empties-file",
    Level.CAUTION,
    tags=_ON_FILES,
    consequence="An edit in place keeps only what is printed, and makes no backup.",
    advice="Try it without `-i` first.",
    fires=["sed -i -n 's/a/b/' notes.md", "perl -i -ne 's/a/b/' notes.md", "yq -i .version Chart.yaml"],
    quiet=["sed -i -n '1,20p' notes.md", "sed -i.bak -n 's/a/b/' notes.md", "perl -i -pe 's/a/b/' notes.md"],
)
def edit_empties_file(effect: Writes) -> Hit | None:
    """sed, awk, Perl, Ruby or yq edits a file in place with a script that does not print it."""
    return _told(effect, "edit")


@rule(
    "input-taken-for-output",
    Level.CAUTION,
    tags=_ON_FILES,
    consequence="The output's name seems to be missing or misplaced, so a file of yours would be replaced.",
    advice="Name the output, as in `tar czf backup.tgz a.csv b.csv`.",
    fires=["tar czf a.csv b.csv", "gcc -o main.c util.c", "mv *.jpg", "ln -sf ~/.zshrc ~/dotfiles/zshrc"],
    quiet=["tar czf a.tgz b.csv", "gcc -E -o flat.c main.c", "mv *.jpg photos", "pdfunite *.pdf all.pdf"],
)
def input_taken_for_output(effect: Writes) -> Hit | None:
    """What stands in the output's place is a source file, a document or a wildcard, or a link is made
    the wrong way round.
    """
    return _told(effect, "output")


@rule(
    "loses-what-it-moves",
    Level.CAUTION,
    tags=_ON_FILES,
    consequence="The files end up in neither place.",
    advice="Put them somewhere else, and look there before you delete anything.",
    fires=[
        "mv shots/*.png shots/keep/ && rm -rf shots",
        "tar czf logs/all.tgz logs && rm -r logs",
        "rsync -a --remove-source-files photos/ photos/",
        "sudo mv report.pdf /dev/null",
        "pg_dump shop | gzip > old/shop.sql.gz && rm -rf old",
    ],
    quiet=[
        "mv unpacked/tool bin/ && rm -rf unpacked",
        "tar czf logs.tgz logs && rm -r logs",
        "pg_dump shop > out/a.sql && psql copy < out/a.sql && rm -rf out",
    ],
)
def loses_what_it_moves(effect: Deletes) -> Hit | None:
    """Files are moved, copied or archived into a folder that is then deleted, onto themselves, or onto a
    device.
    """
    return _told(effect, "move") or _told(effect, "device")


@rule(
    "find-ignores-test",
    Level.CAUTION,
    tags=_ON_FILES,
    consequence="find goes from left to right, so a test holds back only the actions that follow it.",
    advice="Put the tests first and the action last: `find . -name '*.pyc' -delete`.",
    fires=[
        "find . -delete -name '*.pyc'",
        "find . -print0 -name '*.pyc' | xargs -0 rm",
        "find . -mtime +30 -name '*.csv' -o -name '*.tsv' -delete",
    ],
    quiet=["find . -name '*.pyc' -delete -print", "find . -name '*.o' -o -name '*.pyc' -delete"],
)
def find_ignores_test(effect: Deletes | Mistake) -> Hit | None:
    """`find` deletes or changes files before it comes to a test, or an `-o` without brackets parts the
    action from a test.
    """
    return _told(effect, "find")


@rule(
    "empties-folder",
    Level.CAUTION,
    tags=_ON_FILES,
    consequence="All that is in the folder is deleted first, and nothing goes to the trash.",
    advice="Name a new folder.",
    fires=["pnpm create vite . --overwrite", "python3 -m venv --clear .", "rails new . --force"],
    quiet=["pnpm create vite shop", "python3 -m venv --clear .venv", "vite build --emptyOutDir"],
)
def empties_folder(effect: Deletes | Mistake) -> Hit | None:
    """A scaffold or a build is told to empty or overwrite a folder that is likely to hold work."""
    return _told(effect, "scaffold")


@rule(
    "empty-variable-access",
    Level.CAUTION,
    tags=[Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence="Nothing in the paste makes sure that the variable has a value.",
    advice='Write `chown -R app "${NAME:?}"/`, which stops if the variable is empty.',
    fires=["sudo chown -R www-data: $SITE/", "sudo chown -R dev /home/$LOGIN"],
    quiet=['sudo chown -R app "${SITE:?}"/', 'sudo chown -R app "$SITE"', "sudo chown -R $USER /home/$USER"],
)
def empty_variable_access(effect: ChangesAccess) -> str | None:
    """A change of owner or permissions would reach the root, a system folder or every home if a variable in
    its path were empty.
    """
    path, variables = emptied(effect.path)
    if not (variables and path) or broken_access(effect):
        return None
    path = resolve(as_text(path), ".")
    # The folders at the top are enough to break a system.
    is_deep = effect.recursive or (effect.site.root and path == "/*" and effect.mode != "+x")
    harm = broken_access(effect._replace(path=path, recursive=is_deep))
    return harm and f"{harm} if ${variables[0]} is empty"


@rule(
    "system-ownership",
    Level.CAUTION,
    tags=[Tag.DEPENDS_ON_TARGET, Tag.DEPENDS_ON_FOLDER],
    consequence="sudo and SSH refuse to work once their folders belong to someone else than root.",
    advice="Copy the files without their owners, as `rsync -rlt` and `cp -r` do.",
    fires=["sudo rsync -a overlay/ /", "sudo cp -a etc/. /etc/", "sudo chown $USER /etc/sudoers"],
    quiet=["sudo rsync -a site/ /var/www/shop/", "sudo rsync -a --chown root:root etc/ /etc/"],
)
def system_ownership(effect: Mistake) -> Hit | None:
    """A folder that the system needs gets another owner, often from a copy as root that keeps owners."""
    return _told(effect, "owner")


@rule(
    "replaces-groups",
    Level.CAUTION,
    tags=[Tag.DEPENDS_ON_TARGET],
    consequence="Whoever is dropped from sudo or wheel can no longer become root to put it right.",
    advice="Add to the list: `usermod -aG GROUP USER`, or `gpasswd -a USER GROUP`.",
    fires=["sudo usermod -G dialout $USER", "sudo gpasswd -M ada developers"],
    quiet=["sudo usermod -aG dialout $USER", "sudo useradd app && sudo usermod -G audio app"],
)
def replaces_groups(effect: Changes) -> str | None:
    """An account's groups, or a group's members, are replaced where adding one was likely meant."""
    return changed(effect, Change.GROUPS)


@rule(
    "locks-out",
    Level.CAUTION,
    tags=[Tag.DEPENDS_ON_TARGET],
    consequence="If that is your way in, it takes the machine's console or a rescue system to get back.",
    advice="Make sure of another way in first.",
    fires=[
        "sudo ip route flush all",
        "sudo ufw deny 22",
        "ssh web 'sudo ufw enable'",
        "sudo passwd -l $USER",
    ],
    quiet=[
        "sudo ip route flush cache",
        "ssh web 'sudo ufw allow ssh && sudo ufw enable'",
        "sudo passwd -l root",
    ],
)
def locks_out(effect: Changes | ChangesAccess) -> str | None:
    """The network, SSH, sudo or your own login is cut off, and the paste does not bring it back."""
    if isinstance(effect, ChangesAccess) and _NOT_EXECUTABLE.fullmatch(effect.mode or ""):
        return f"stops {effect.path} from running" if effect.path in _WAYS_IN else None
    return changed(effect, Change.LOCKOUT)


@rule(
    "replays-history",
    Level.CAUTION,
    tags=[Tag.NEVER_REMEMBERED],
    consequence="Old commands run again unseen, in this folder, with every delete among them.",
    advice="To load a history file, use `history -r` in bash or `fc -R` in zsh.",
    fires=["history | cut -c8- | bash", "source ~/.zsh_history"],
    quiet=["history | grep ssh", 'eval "$(history | cut -c8- | fzf)"'],
)
def replays_history(effect: RunsCode) -> str | None:
    """Shell history is run as a script."""
    origins = effect.code.origins
    is_history = any(each.kind is From.SECRET and each.detail == HISTORY for each in origins)
    return "runs the commands in your shell history again" if is_history else None


@rule(
    "runs-quoted-text",
    Level.CAUTION,
    consequence="The shell runs it as a command, and puts what that prints in its place.",
    advice="Put the text in single quotes, or quote the here-document's first word.",
    fires=['git commit -m "Say when to run `make deploy`"', 'echo "Now run `npm start`"'],
    quiet=["git commit -m 'Say when to run `make deploy`'", 'git commit -m "Backup of `date`"'],
)
def runs_quoted_text(effect: Mistake) -> Hit | None:
    """A message has a name or a command in backticks or `$(...)`, inside double quotes or an unquoted
    here-document. Commands that print a value, such as `date` and `git rev-parse`, are taken to be meant.
    """
    return _told(effect, "quoting")
