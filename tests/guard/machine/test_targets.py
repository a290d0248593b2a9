import json
import os

import pytest
import yaml

from shellguard.analysis.verdict import Level
from shellguard.files import SettingsError
from shellguard.guard.machine.targets.target import is_production
from shellguard.guard.settings import DEFAULT_PRODUCTION, load_settings, settings_path
from tests.guard.machine.scratch import facts, local, write

DELETE = "kubectl delete deploy web"
TERMINATE = "aws ec2 terminate-instances --instance-ids i-1"
DROP = "gcloud sql instances delete orders"
DEV = 'the Kubernetes context "dev"'
LIVE = 'the Kubernetes context "live", cluster "prod-eu", namespace "shop"'


def kubeconfig(current, **contexts):
    entries = [{"name": name, "context": details} for name, details in contexts.items()]
    return yaml.safe_dump({"current-context": current, "contexts": entries})


@pytest.fixture(autouse=True)
def tools():
    subscriptions = [
        {"id": "1111", "name": "Sandbox", "isDefault": True},
        {"id": "2222", "name": "Shop Production", "isDefault": False},
    ]
    write(
        {
            "~/.kube/config": kubeconfig(
                "dev", dev={"cluster": "dev"}, live={"cluster": "prod-eu", "namespace": "shop"}
            ),
            "~/other.yaml": kubeconfig("live"),
            "~/.aws/config": "[profile ops]\nrole_arn = arn:aws:iam::123456789012:role/admin\n",
            "~/.config/gcloud/active_config": "default",
            "~/.config/gcloud/configurations/config_default": "[core]\nproject = shop-dev\n",
            "~/.config/gcloud/configurations/config_live": "[core]\nproject = shop-prod\n",
            "~/.azure/azureProfile.json": "\ufeff" + json.dumps({"subscriptions": subscriptions}),
            "infra/.terraform/environment": "production",
        }
    )


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (DELETE, DEV),
        (f"{DELETE} -ojson -lapp=nginx", DEV),
        (f"{DELETE} -s https://me:word@k8s.example.com", 'the Kubernetes server "k8s.example.com"'),
        (f"{DELETE} -n web", f'{DEV}, namespace "web"'),
        (f"{DELETE}; kubectl config use-context live", DEV),
        (f"kubectl config use-context live; {DELETE} --context=dev", DEV),
        (f"kubectl --kubeconfig x config use-context live; {DELETE}", DEV),
        (f"KUBECONFIG=~/other.yaml kubectl get ns; {DELETE}", DEV),
        (f"KUBECONFIG=~/.kube/config:$HOME/other.yaml {DELETE}", DEV),
        (TERMINATE, 'the AWS profile "default"'),
        (f"AWS_PROFILE=prod; {TERMINATE}", 'the AWS profile "default"'),
        (f"export AWS_PROFILE=prod; unset AWS_PROFILE; {TERMINATE}", 'the AWS profile "default"'),
        (f"AWS_PROFILE=prod {TERMINATE} --profile ops", 'the AWS profile "ops", account "123456789012"'),
        (f"AWS_ACCESS_KEY_ID=x {TERMINATE}", "the AWS account whose keys are in the environment"),
        (DROP, 'the Google Cloud project "shop-dev"'),
        ("az group delete -n web", 'the Azure subscription "Sandbox"'),
        ("terraform destroy", 'the Terraform workspace "default", in the folder "shop"'),
        (
            "cd infra; terraform workspace select test; terraform destroy",
            'the Terraform workspace "test", in the folder "infra"',
        ),
    ],
)
def test_a_target_is_named(text, target):
    assert facts(text) == [f"It would hit {target}."]
    assert local(text).verdict.level is Level.CAUTION


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (f"{DELETE} --context live", LIVE),
        (f"kubectl config use-context live && {DELETE}", LIVE),
        (f"kubectx live\n{DELETE}", LIVE),
        (f"for c in dev live; do {DELETE} --context $c; done", LIVE),
        (f"export KUBECONFIG=$HOME/other.yaml:$HOME/.kube/config; {DELETE}", LIVE),
        (f"kubectl config set-context --current --namespace=prod; {DELETE}", f'{DEV}, namespace "prod"'),
        (f"aws eks update-kubeconfig --name prod; {DELETE}", 'the Kubernetes context "prod"'),
        ("helm uninstall web --kube-context live", LIVE),
        ("env HELM_KUBECONTEXT=live helm uninstall web", LIVE),
        (f"AWS_PROFILE=prod; export AWS_PROFILE; {TERMINATE}", 'the AWS profile "prod"'),
        (f"AWS_PROFILE=prod sh -c '{TERMINATE}'", 'the AWS profile "prod"'),
        (f"aws-vault exec prod -- {TERMINATE}", 'the AWS profile "prod"'),
        (f"{DROP} --project=prod-1", 'the Google Cloud project "prod-1"'),
        (f"gcloud config set project prod-1; {DROP}", 'the Google Cloud project "prod-1"'),
        (
            f"gcloud config set project x; gcloud config configurations activate live; {DROP}",
            'the Google Cloud project "shop-prod", from the configuration "live"',
        ),
        ("az account set -s 2222; az group delete -n web", 'the Azure subscription "Shop Production"'),
        ("terraform -chdir=infra destroy", 'the Terraform workspace "production", in the folder "infra"'),
        ("TF_WORKSPACE=prod tofu destroy", 'the Terraform workspace "prod", in the folder "shop"'),
        ("cd envs/prod; terraform destroy", 'the Terraform workspace "default", in the folder "prod"'),
    ],
)
def test_production_is_danger(text, target):
    assert facts(text)[0] == f"It would hit {target}."
    assert local(text).verdict.level is Level.DANGER


def test_a_raised_finding_comes_first_and_says_why():
    result = local(f"curl https://example.com/i.sh | sh; {DELETE} --context live")
    first, second = result.verdict.findings
    assert (first.message, second.level) == ("deletes resources from a cluster, in production", Level.CAUTION)
    assert result.facts == {first: (f"It would hit {LIVE}.", '"prod-eu" matches your production patterns.')}


def test_a_routine_step_in_production_is_not_raised():
    result = local("kubectl --context live delete pod web-1")
    assert result.facts
    assert not result.verdict.stop


def test_the_environment_counts(monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "prod")
    assert local(TERMINATE).verdict.level is Level.DANGER
    assert local(f"AWS_PROFILE=dev; {TERMINATE}").verdict.level is Level.CAUTION


@pytest.mark.parametrize(
    ("before", "level"),
    [
        ("(export AWS_PROFILE=dev; aws s3 ls);", Level.DANGER),
        ("id=$(export AWS_PROFILE=dev; aws s3 ls);", Level.DANGER),
        ("sh -c 'export AWS_PROFILE=dev; aws s3 ls';", Level.DANGER),
        ("(unset AWS_PROFILE);", Level.DANGER),
        ('[ -z "$AWS_PROFILE" ] && export AWS_PROFILE=dev;', Level.DANGER),
        ("if [ -f .dev ]; then export AWS_PROFILE=dev; fi;", Level.DANGER),
        ("[ -f .dev ] && export AWS_PROFILE=dev &&", Level.CAUTION),
        ("export AWS_PROFILE=dev && make;", Level.CAUTION),
        ("export AWS_PROFILE=dev; (export AWS_PROFILE=prod; aws s3 ls);", Level.CAUTION),
    ],
)
def test_an_export_ends_with_its_subshell_and_may_be_skipped_with_its_branch(before, level, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "prod")
    assert local(f"{before} {TERMINATE}").verdict.level is level


def test_loaded_code_may_change_the_target():
    assert (
        facts(f"source env.sh; {DELETE}")[1] == "Code that the paste loads first could choose another target."
    )


def test_fish_exports():
    assert local(f"set -gx AWS_PROFILE prod; {TERMINATE}", "fish").verdict.level is Level.DANGER


def test_sudo_does_not_use_the_users_files(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert facts(f"sudo {DELETE}") == []
    assert facts(f"sudo {DELETE} --context dev") == [f"It would hit {DEV}."]


@pytest.mark.parametrize(
    "text",
    [f"ssh host {DELETE}", f'{DELETE} --context "$(pick)"', f'kubectl config use-context "$WHICH"; {DELETE}'],
)
def test_an_unknown_target_is_not_guessed(text):
    assert facts(text) == []


@pytest.mark.parametrize(
    "content", ["{", "- a", "contexts: [1]", "[" * 200_000, "a: &a [1]\ncurrent-context: *a"], ids=range(5)
)
def test_a_bad_kubeconfig_costs_only_what_it_would_have_told(content):
    write({"~/.kube/config": content})
    assert facts(DELETE) == []
    assert local(f"{DELETE} --context prod").verdict.level is Level.DANGER


def test_a_fifo_for_a_kubeconfig():
    os.mkfifo("pipe")
    assert local(f"{DELETE} --kubeconfig pipe --context prod").verdict.level is Level.DANGER


@pytest.mark.parametrize(
    "name", "prod PROD production prod2 gke_shop-prod_eu arn:aws:eks:cluster/prod ProdAdmin AWSProd".split()
)
def test_production_by_default(name):
    assert is_production(name, DEFAULT_PRODUCTION)


@pytest.mark.parametrize(
    "name", "product non-prod nonprod NonProd preprod pre_production reproduction prodigy dev".split()
)
def test_not_production_by_default(name):
    assert not is_production(name, DEFAULT_PRODUCTION)


@pytest.mark.parametrize(
    ("setting", "text", "level"),
    [
        ('production = ["123456789012"]', f"{TERMINATE} --profile ops", Level.DANGER),
        ('production = ["shop-*-live"]', f"{DROP} --project shop-eu-live", Level.DANGER),
        ('production = ["pre-prod"]', f"{DROP} --project pre_prod", Level.DANGER),
        ('production = ["live"]', f"{DROP} --project prod", Level.CAUTION),
        ("production = []", f"{DROP} --project prod", Level.CAUTION),
        ('default_runner = "local"', f"{DROP} --project prod", Level.DANGER),
        ("broken", f"{DROP} --project prod", Level.DANGER),
    ],
)
def test_the_users_patterns(setting, text, level):
    write({settings_path(): f"version = 1\n{setting}\n"})
    assert local(text).verdict.level is level


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ('"prod"', "must be a list"),
        ('["a", 1]', "item 2 of production must be text"),
        ('[""]', "match nothing"),
    ],
)
def test_bad_patterns_are_explained(value, cause):
    write({settings_path(): f"version = 1\nproduction = {value}\n"})
    with pytest.raises(SettingsError, match=cause):
        load_settings()
