import json

import pytest

from tests.guard.assess.support import assess, found, system


def rule(program, *arguments, unless=()):
    system(
        f'[rules.ours]\nprogram = "{program}"\narguments = {json.dumps(arguments)}\n'
        f'unless = {json.dumps(unless)}\nmessage = "breaks our rule"'
    )


def fires(text):
    return ("ours", "caution") in found(text)


@pytest.mark.parametrize(
    "text",
    [
        "kubectl apply -n shop -f a.yaml",
        "kubectl -n shop apply",
        "kubectl apply -nshop",
        "kubectl apply -n=shop",
        "kubectl apply -Rn shop",
        "kubectl --namespace=shop apply",
        "kubectl apply --namespace shop",
        "sudo -u deploy env A=1 timeout 5 kubectl apply -n shop",
        "bash -c 'kubectl apply -n shop'",
        "ls | xargs kubectl apply -n shop -f",
        r"find . -name '*.yaml' -exec kubectl apply -n shop -f {} \;",
        "ssh lab kubectl apply -n shop",
        "/usr/local/bin/kubectl apply -n shop",
        "\\kube''ctl \"apply\" -n shop",
        "KUBECTL apply -n shop",
        "k apply -n shop",
        "kubectl1.29 apply -n shop",
        "/usr/bin/kubec?l apply -n shop",
        "ns=shop; kubectl apply -n $ns",
        "for ns in dev shop; do kubectl apply -n $ns; done",
        "alias go='kubectl apply'\ngo -n shop",
        "echo $(kubectl apply -n shop)",
        "$ kubectl apply \u2013n shop",
        "kubectl apply -n shop --dry-run=none",
        "kubectl apply -n shop -- --dry-run",
        "kubectl apply -n shop --dry-run; kubectl apply -n shop",
    ],
)
def test_every_spelling_fires(text):
    rule("kubectl", "apply|replace", "-n=shop|--namespace=shop", unless=["--dry-run", "--dry-run=client"])
    assert fires(text)


@pytest.mark.parametrize(
    "text",
    [
        "kubectl get pods -n shop",
        "kubectl apply -n shop-dev",
        "kubectl apply -n dev shop",
        "kubectl apply",
        "kubectl apply -n shop --dry-run",
        "kubectl apply --dry-run client -n shop",
        "helm apply -n shop",
        "echo kubectl apply -n shop",
        "# kubectl apply -n shop",
        "git commit -m 'kubectl apply -n shop'",
    ],
)
def test_other_commands_do_not(text):
    rule("kubectl", "apply|replace", "-n=shop|--namespace=shop", unless=["--dry-run", "--dry-run=client"])
    assert not fires(text)


@pytest.mark.parametrize(
    ("program", "arguments", "text", "expected"),
    [
        ("rm", ["-r", "-f"], "rm -fr a", True),
        ("rm", ["-r"], "rm --force a", False),
        ("terraform", ["-auto-approve"], "terraform apply --auto-approve=true", True),
        ("terraform", ["-a"], "terraform apply -no-analysis", False),
        ("git", ["push"], "git-push origin", True),
        ("pip", ["install"], "python3 -m pip install a", True),
        ("deploy-*", [], "bin/deploy-web", True),
        ("pip|uv", [], "pip3.11 list", True),
        ("psql", ["*.live.example.com"], "psql --host=db.live.example.com", True),
        ("psql", ["*DROP TABLE*"], "psql -c 'DROP TABLE a'", True),
        ("curl", ["*?a[1]*"], "curl 'https://example.com/?a[1]=2'", True),
        ("curl", ["*?a[1]*"], "curl 'https://example.com/xa1'", False),
        ("deploy.sh", [], "./scripts/deploy.sh", True),
        ("deploy.sh", [], "bash scripts/deploy.sh", True),
        ("deploy.sh", [], "bash -n scripts/deploy.sh", False),
        ("manage.py", ["flush"], "python3 -u manage.py flush", True),
        ("deploy.sh", [], "cat scripts/deploy.sh", False),
    ],
)
def test_patterns(program, arguments, text, expected):
    rule(program, *arguments)
    assert fires(text) is expected


def test_the_finding_has_the_teams_words_and_points_at_the_command():
    path = system(
        'link = "https://wiki.example.com"\n[rules.yarn]\nprogram = "yarn"\nlevel = "note"\n'
        'message = "uses yarn"\nadvice = "Use pnpm."'
    )
    (finding,) = assess("cd web && yarn add left-pad").to_json()["findings"]
    assert finding == {
        "rule": "yarn",
        "level": "note",
        "message": "uses yarn",
        "start": 10,
        "end": 27,
        "consequence": "Your team has a rule about this.",
        "advice": "Use pnpm.",
        "revealed": None,
        "policy": str(path),
        "link": "https://wiki.example.com",
        "through": [],
        "facts": [],
    }
