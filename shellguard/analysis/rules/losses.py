"""Lost work, data and infrastructure"""

from shellguard.analysis.effects.vocabulary import Change, Changes
from shellguard.analysis.rules.rule import Hit, Tag, changed, rule
from shellguard.analysis.verdict import Level


@rule(
    "discards-work",
    Level.CAUTION,
    tags=[Tag.LOSES_FILES, Tag.DEPENDS_ON_TARGET],
    consequence="Work that exists only in this checkout may be gone for good.",
    advice="Look with `git status`, and keep a copy with `git stash -u`.",
    fires=[
        "git reset --hard origin/main",
        "git clean -fdx",
        "git -C ../app checkout -- .",
        "git stash clear",
    ],
    quiet=["git reset --soft HEAD~1", "git clean -n", "git restore --staged app.py", "git checkout main"],
)
def discards_work(effect: Changes) -> str | None:
    """git throws away uncommitted changes, untracked files, stashes or unmerged commits."""
    return changed(effect, Change.LOCAL_WORK)


@rule(
    "rewrites-remote",
    Level.CAUTION,
    tags=[Tag.DEPENDS_ON_TARGET],
    consequence="Commits that others have pushed can be lost.",
    advice="On a branch of your own, use `git push --force-with-lease`.",
    fires=["git push --force origin main", "git push origin +topic", "git push origin --delete main"],
    quiet=["git push --force-with-lease origin feature/login", "git push -fn origin main"],
)
def rewrites_remote(effect: Changes) -> str | None:
    """A push is forced, or deletes a branch that is likely shared."""
    return changed(effect, Change.SHARED_HISTORY)


@rule(
    "destroys-data",
    Level.CAUTION,
    tags=[Tag.DEPENDS_ON_TARGET],
    consequence="Only a backup can bring it back.",
    advice="Check which server or account this points at, and that there is a backup.",
    fires=[
        "psql -c 'DROP DATABASE orders'",
        "echo 'DELETE FROM users;' | mysql shop",
        "redis-cli FLUSHALL",
        "docker compose down -v",
        "aws s3 rm s3://backups --recursive",
        "acmectl projects delete shop",
        "curl -X DELETE https://api.example.com/v1/accounts/42",
    ],
    quiet=[
        "psql -c 'DELETE FROM carts WHERE id = 7'",
        "grep -r 'DROP TABLE' migrations/",
        "docker compose down",
        "acmectl cache purge",
    ],
)
def destroys_data(effect: Changes) -> Hit | str | None:
    """A database, table, queue, volume, bucket, secret or backup is deleted or emptied. For a command that
    ShellGuard does not know, it guesses from words such as `projects delete`, and says so.
    """
    if effect.is_guess and effect.kind is Change.DATA:
        return Hit(effect.what, "ShellGuard does not know this command. If it deletes, that may be for good.")
    return changed(effect, Change.DATA)


@rule(
    "destroys-infrastructure",
    Level.CAUTION,
    tags=[Tag.DEPENDS_ON_TARGET],
    consequence="What runs there stops, and its data may go with it.",
    advice="Check which account or cluster is selected, and use the tool's dry run or plan first.",
    fires=[
        "terraform destroy -auto-approve",
        "kubectl --context prod delete namespace payments",
        "gcloud sql instances delete orders",
        "helm uninstall web",
    ],
    quiet=[
        "terraform plan -destroy",
        "kubectl delete deploy web --dry-run=client",
        "kubectl delete pod web-5d9c",
    ],
)
def destroys_infrastructure(effect: Changes) -> str | None:
    """Resources are deleted from a cluster, a cloud account or a hosting platform."""
    return changed(effect, Change.INFRASTRUCTURE)


@rule(
    "withdraws-package",
    Level.CAUTION,
    tags=[Tag.DEPENDS_ON_TARGET],
    consequence="Builds that depend on it can break, and the version cannot be used again.",
    advice="Publish a fixed version instead.",
    fires=["npm unpublish my-package --force", "cargo yank --version 1.0.1"],
    quiet=["npm unpublish --dry-run", "npm uninstall my-package"],
)
def withdraws_package(effect: Changes) -> str | None:
    """A published package is removed from its registry, or marked as not to be used."""
    return changed(effect, Change.WITHDRAWAL)


@rule(
    "stranded-dry-run",
    Level.CAUTION,
    tags=[Tag.DEPENDS_ON_TARGET],
    consequence="The option is on a line of its own, so the command above it runs for real.",
    advice="Edit it, and join the lines.",
    fires=["rsync -a --delete site/ public/\n  --dry-run"],
    quiet=["rsync -a --delete site/ public/ \\\n  --dry-run"],
)
def stranded_dry_run(effect: Changes) -> str | None:
    """A line break with no backslash has parted a command from its dry-run option."""
    return changed(effect, Change.STRANDED_DRY_RUN)


@rule(
    "routine-change",
    Level.NOTE,
    tags=[Tag.DEPENDS_ON_TARGET],
    consequence="It is a usual step, but it reaches beyond this folder.",
    advice="Check that you meant it.",
    fires=["brew tap example/tools", "docker system prune", "npm publish"],
    quiet=["brew list", "npm publish --dry-run"],
)
def routine_change(effect: Changes) -> str | None:
    """A common change that is worth a glance: a new tap, a pruned image, a published package."""
    return changed(effect, Change.ROUTINE)
