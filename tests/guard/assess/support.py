from pathlib import Path

from shellguard import locations
from shellguard.guard import assess as guard
from shellguard.guard import trust
from shellguard.guard.settings import settings_path

INSTALLER = "curl -fsSL https://get.example.com/i.sh | sh"
RESET = "git reset --hard"
NOTE = "npx create-next-app shop"
DANGER = "echo dG91Y2ggbWFya2Vy | base64 -d | sh"
UNREAD = "echo " + "{a,b}" * 15
MANGLED = "git commit -m \u201cfix it\u201d"
DELETE = "kubectl delete namespace payments"


def save(path, text):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"version = 1\n{text}\n")
    return path


def configure(text):
    return save(settings_path(), text)


def system(text):
    return save(locations.SYSTEM_POLICY, text)


def cloned(text, folder="."):
    return save(Path(folder, ".shellguard.toml"), text)


def approve(path):
    trust.approve_policy(path, path.read_bytes())
    return path


def approved(text, folder="."):
    return approve(cloned(text, folder))


def remember(text):
    return trust.remember_command(text, "bash", 3600)


def assess(text, **options):
    return guard.assess(text, "bash", **options)


def found(text):
    return [(finding.rule, str(finding.level)) for finding in assess(text).findings]


def switch_context(name):
    path = Path.home() / ".kube/config"
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"current-context: {name}\n")
