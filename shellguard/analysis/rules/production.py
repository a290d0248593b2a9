"""Changes to clusters, accounts and databases"""

from shellguard.analysis.effects.vocabulary import Hits
from shellguard.analysis.rules.rule import Tag, rule
from shellguard.analysis.verdict import Level


@rule(
    "changes-production",
    Level.CAUTION,
    in_place=True,
    tags=[Tag.IN_PRODUCTION, Tag.NEVER_REMEMBERED],
    consequence="A mistake there reaches real users at once.",
    advice="Check that you meant production, and use the tool's dry run or plan first.",
    fires=[
        "kubectl set image deploy/web web=shop:2",
        "kubectl delete pod web-5d9c",
        "psql -h db.prod.example.com -c 'UPDATE users SET plan = 2 WHERE id = 7'",
        "RAILS_ENV=production rails db:migrate",
    ],
    quiet=[
        "kubectl get pods",
        "kubectl apply -f web.yaml --dry-run=server",
        "kubectl --context shop-dev rollout restart deploy/web",
        "psql -h db.prod.example.com -c 'SELECT count(*) FROM users'",
    ],
)
def changes_production(effect: Hits) -> str | None:
    """A cluster, account, workspace, app or database is changed, and its name matches your production
    patterns. A command that destroys something there is a danger, under its own rule.
    """
    return f"changes production: {effect.target}" if effect.is_production else None


@rule(
    "changes-target",
    Level.NOTE,
    in_place=True,
    tags=[Tag.DEPENDS_ON_TARGET],
    consequence="It goes wherever the tool's settings point now.",
    advice="Check that this is the one you meant.",
    fires=["kubectl --context shop-dev apply -f web.yaml", "aws --profile lab s3 cp q1.csv s3://reports/"],
    quiet=["kubectl --context shop-dev logs web", "aws --profile lab s3 cp s3://reports/q1.csv -"],
)
def changes_target(effect: Hits) -> str | None:
    """A cluster, account, workspace, app or remote database is changed, and is not known to be production."""
    return f"changes {effect.target}" if effect.target and not effect.is_production else None
