"""Programs that print secrets."""

from shellguard.analysis.effects.values import From, Value, join, unknown
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.registry import program
from shellguard.analysis.programs.usage import Usage

# A credential is one token, which is often printed so as to log in with it. It goes by the name
# of the variable that would hold it. A secret is more than that, or is never meant for sending.
_PRINTERS: dict[str, dict[str, tuple[From, str]]] = {
    "gh": {"auth token": (From.CREDENTIAL, "GITHUB_TOKEN")},
    "gcloud": {"auth ... print-*-token": (From.CREDENTIAL, "ACCESS_TOKEN")},
    "az": {"account get-access-token": (From.CREDENTIAL, "ACCESS_TOKEN")},
    "heroku": {"auth:token": (From.CREDENTIAL, "HEROKU_API_KEY")},
    "op": {"read": (From.CREDENTIAL, "PASSWORD"), "item get": (From.CREDENTIAL, "PASSWORD")},
    "pass": {"*": (From.CREDENTIAL, "PASSWORD")},
    "vault": {"kv get": (From.CREDENTIAL, "SECRET"), "read": (From.CREDENTIAL, "SECRET")},
    "bw": {"export|list": (From.SECRET, "your stored passwords")},
    "aws": {
        "configure get *secret*|*token*": (From.SECRET, "your AWS credentials"),
        "configure export-credentials": (From.SECRET, "your AWS credentials"),
        "sts get-session-token": (From.SECRET, "your AWS credentials"),
        "secretsmanager get-secret-value": (From.CREDENTIAL, "SECRET"),
    },
    "kubectl": {
        "config view --raw|--flatten": (From.SECRET, "your cluster credentials"),
        "get secret|secrets|secret/*": (From.CREDENTIAL, "SECRET"),
    },
    "security": {"find-*-password|dump-keychain|export": (From.SECRET, "your stored passwords")},
    "secret-tool": {"lookup|search": (From.SECRET, "your stored passwords")},
    "gpg": {
        "--export-secret-keys|--export-secret-key|--export-secret-subkeys": (From.SECRET, "your GPG keys")
    },
    "git": {"credential fill": (From.SECRET, "your saved logins")},
}


@program(" ".join(_PRINTERS))
def prints_secret(call: Call) -> Value | None:
    usage = Usage(call.arguments)
    for pattern, (kind, detail) in _PRINTERS[call.name].items():
        if usage.match(pattern) is not None:
            return call.produces(kind, detail)
    return None


@program("printenv")
def printenv(call: Call) -> Value:
    names = call.options().words
    if not names:
        return call.produces(From.SECRET, "your environment variables")
    return join([item for name in names for item in call.walker.parameters.variable(name, call.frame)], "\n")


@program("gpg age")
def encrypt(call: Call) -> Value:
    options = call.options("-o --output -r --recipient --keyring --passphrase -i --keyserver")
    return call.output(options.value("-o --output"), unknown(call.input(options.operands)))
