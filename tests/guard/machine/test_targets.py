"""Clusters, accounts, workspaces and hosted apps. The pastes are analysed and never run."""

import json
import os
from hashlib import sha1

import pytest
import yaml

from shellguard.analysis.verdict import Level
from shellguard.files import SettingsError
from shellguard.guard import settings
from shellguard.guard.machine.targets.target import DEFAULT_PRODUCTION, is_production
from shellguard.guard.settings import load_settings, settings_path
from tests.support.shop import git, judged, write

DELETE = "kubectl delete deploy web"
APPLY = "kubectl apply -f web.yaml"
TERMINATE = "aws ec2 terminate-instances --instance-ids i-1"
DROP = "gcloud sql instances delete orders"
DEV = 'the Kubernetes context "dev"'
STAGING = 'the Kubernetes context "staging"'
LIVE = 'the Kubernetes context "live", cluster "prod-eu", namespace "shop"'


def kubeconfig(current, **contexts):
    entries = [{"name": name, "context": details} for name, details in contexts.items()]
    return yaml.safe_dump({"current-context": current, "contexts": entries})


def level(text, shell="bash"):
    return judged(text, shell).level


def messages(text):
    return [each.message for each in judged(text).findings]


def facts(text):
    return [fact for each in judged(text).findings for fact in each.facts]


@pytest.fixture(autouse=True)
def tools(tmp_path, monkeypatch):
    (tmp_path / "shop").mkdir(exist_ok=True)
    monkeypatch.chdir(tmp_path / "shop")
    for name in ("KUBECONFIG", "AWS_PROFILE", "AWS_ACCESS_KEY_ID", "CLOUDSDK_CORE_PROJECT", "DOCKER_HOST"):
        monkeypatch.delenv(name, raising=False)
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
            "envs/prod/network/main.tf": "",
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
        ("k config use staging; oc delete deploy web", STAGING),
        ("k --request-timeout 5s config use-context staging; helm uninstall web", STAGING),
        ("helmfile --kube-context staging -n web destroy", f'{STAGING}, namespace "web"'),
        ("gcloud beta container clusters get-credentials --internal-ip staging; k delete svc web", STAGING),
        ("az aks get-credentials -g shop -n staging; flux uninstall", STAGING),
        (TERMINATE, 'the AWS profile "default"'),
        (f"AWS_PROFILE=prod; {TERMINATE}", 'the AWS profile "default"'),
        (f"export AWS_PROFILE=prod; unset AWS_PROFILE; {TERMINATE}", 'the AWS profile "default"'),
        (f"AWS_PROFILE=prod {TERMINATE} --profile ops", 'the AWS profile "ops", account "123456789012"'),
        (f"AWS_ACCESS_KEY_ID=x {TERMINATE}", "the AWS account whose keys are in the environment"),
        ("aws s3 rb s3://reports --prof lab", 'the AWS profile "lab"'),
        ("eksctl delete cluster -p lab", 'the AWS profile "lab"'),
        (DROP, 'the Google Cloud project "shop-dev"'),
        ("bq --project_id shop rm sales", 'the Google Cloud project "shop"'),
        ("az group delete -n web", 'the Azure subscription "Sandbox"'),
        ("az account set -n Lab; az group delete -n web", 'the Azure subscription "Lab"'),
        ("terraform destroy", 'the Terraform workspace "default", in the folder "shop"'),
        (
            "cd infra; tf workspace select -or-create test; tofu destroy",
            'the Terraform workspace "test", in the folder "infra"',
        ),
        ("pulumi destroy -s acme/production-tools/dev", 'the Pulumi stack "acme/production-tools/dev"'),
        ("heroku pg:reset -a shop-lab", 'the heroku app "shop-lab"'),
        ("docker -H ssh://ada@build.example.com volume rm data", 'the docker context "build.example.com"'),
    ],
)
def test_a_caution_names_its_target(text, target):
    (finding,) = judged(text).stopping_findings
    assert finding.level is Level.CAUTION
    assert finding.message.endswith(f", in {target}")


@pytest.mark.parametrize(
    ("text", "target"),
    [
        (f"{DELETE} --context live", LIVE),
        (f"kubectl config use-context live && {DELETE}", LIVE),
        (f"kubectx live\n{DELETE}", LIVE),
        (f"for c in dev live; do {DELETE} --context $c; done", LIVE),
        (f"export KUBECONFIG=$HOME/other.yaml:$HOME/.kube/config; {DELETE}", LIVE),
        (f"kubectl config set-context --current --namespace=prod; {DELETE}", f'{DEV}, namespace "prod"'),
        (f"kubens prod; {DELETE}", f'{DEV}, namespace "prod"'),
        ("kubectl delete namespace production", f'{DEV}, with "production"'),
        (f"aws eks update-kubeconfig --name prod; {DELETE}", 'the Kubernetes context "prod"'),
        (f"{DELETE} --context prod-$REGION", 'the Kubernetes context "prod-$REGION"'),
        ("helm uninstall web --kube-context live", LIVE),
        ("env HELM_KUBECONTEXT=live helm uninstall web", LIVE),
        ("flux --context live delete kustomization shop", LIVE),
        ("kubectl --context live exec db-0 -- psql -c 'drop table users'", LIVE),
        ("kubectl --context live exec db-0 -- sh -c 'redis-cli flushall'", LIVE),
        ("kubectl --context live exec web-1 -- rails db:rollback", LIVE),
        (
            "kubectl exec web-1 -- dropdb -h db.prod.example.com shop",
            'the database "shop" on "db.prod.example.com"',
        ),
        (f"AWS_PROFILE=prod; export AWS_PROFILE; {TERMINATE}", 'the AWS profile "prod"'),
        (f"AWS_PROFILE=prod sh -c '{TERMINATE}'", 'the AWS profile "prod"'),
        (f"aws-vault exec prod -- {TERMINATE}", 'the AWS profile "prod"'),
        (
            "aws rds delete-db-instance --db-instance-identifier shop-prod",
            'the AWS profile "default", with "shop-prod"',
        ),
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
        ("heroku run -a shop-prod rails db:reset", 'the heroku app "shop-prod"'),
        ("docker context use prod; docker compose down -v", 'the docker context "prod"'),
    ],
)
def test_destroying_in_production_is_a_danger(text, target):
    gravest = judged(text).findings[0]
    assert (gravest.level, gravest.facts[0]) == (Level.DANGER, f"It would hit {target}.")


@pytest.mark.parametrize(
    "change",
    [
        "kubectl --context {} set image deploy/web web=shop:2",
        "kubectl -n {} rollout restart deploy/web",
        "kubectl --context {} delete pod web-1",
        "kubectl --context {} exec web-1 -- python manage.py migrate",
        "kubectl --context {} exec -i db-0 -- psql -c 'update users set plan = 2 where id = 7'",
        "kubectl --context {} exec web-1 -- rm /srv/app/flag",
        "kustomize build . | kubectl --context {} apply -f -",
        "helm upgrade --install web ./chart --kube-context {}",
        "argocd app sync shop-{}",
        "aws --profile {} ecs update-service --service web --force-new-deployment",
        "aws s3 sync dist s3://shop-{}/site",
        "aws --profile {} rds-data execute-statement --sql 'insert into plans values (1)'",
        "gcloud run deploy web --project shop-{}",
        "bq --project_id shop-{} query 'insert into sales.plans values (1)'",
        "az webapp restart -n web --subscription {}",
        "TF_WORKSPACE={} terraform apply",
        "pulumi stack select {}; pulumi up",
        "cdk deploy --profile {}",
        "docker --context {} compose up -d",
        "docker -H ssh://{}.example.com restart web",
        "serverless deploy --stage {}",
        "heroku config:set MODE=fast -a shop-{}",
        "heroku pg:psql -a shop-{} -c 'update users set plan = 2 where id = 7'",
        "fly deploy -a shop-{}",
        "vercel deploy --target {}",
        "firebase use {} && firebase deploy",
        "VAULT_ADDR=https://vault.{}.example.com vault policy write ci ci.hcl",
    ],
)
def test_a_change_is_a_caution_in_production_and_a_note_elsewhere(change):
    caution = judged(change.format("prod")).findings[0]
    assert (caution.rule, caution.level) == ("changes-production", Level.CAUTION)
    assert "prod" in caution.message.removeprefix("changes production")
    (note,) = judged(change.format("lab")).findings
    assert note.level is Level.NOTE
    assert "lab" in note.message or "s3://" in change


@pytest.mark.parametrize(
    "text",
    [
        "helmfile -e production apply",
        "terraform apply -var-file=prod.tfvars",
        "terraform apply -var env=prod",
        "AWS_PROFILE=prod terraform apply",
        "cd envs/prod/network && terragrunt apply",
        "sam deploy --config-env prod",
        "cdk deploy ShopProdStack",
        "az webapp restart -g shop-prod -n web",
        "vercel --prod",
        "netlify deploy --prod",
        f"echo 'current-context: prod' > new; {APPLY} --kubeconfig new",
    ],
)
def test_other_signs_of_production(text):
    assert "changes-production" in [each.rule for each in judged(text).findings]


@pytest.mark.parametrize(
    "text",
    [
        "kubectl apply -f prod.yaml",
        "kubectl set env deploy/web NODE_ENV=production",
        "helm upgrade web ./chart -f values-prod.yaml",
        "aws s3 cp s3://shop-prod/q1.csv s3://shop-lab/production/q1.csv",
        "terraform apply -var tier=production",
    ],
)
def test_a_word_elsewhere_in_the_command_is_no_target(text):
    assert level(text) is Level.NOTE


@pytest.mark.parametrize(
    "text",
    [
        "kubectl get pods -A",
        "kubectl logs -f deploy/web | grep -i error",
        "kubectl port-forward svc/db 5432",
        "kubectl exec -it web-1 -- bash",
        "kubectl exec db-0 -- psql -c 'select 1'",
        "kubectl create secret generic db --from-file key --dry-run=client -o yaml",
        "kubectl config use-context prod",
        "kubectl apply --help",
        "helm template web ./chart",
        "flux create -h",
        "aws s3 cp s3://reports/q1.csv .",
        "aws ecr get-login-password",
        "aws sso login",
        "gcloud config set project prod",
        "gcloud functions logs read update-prices",
        "gsutil cp gs://shop-prod/a gs://shop-prod/b .",
        "az policy set-definition list",
        "terraform init && terraform validate && terraform workspace select prod && terraform plan",
        "pulumi preview -s prod",
        "heroku logs -a shop-prod",
        "vercel build --prod",
        "ssh bastion kubectl apply -f web.yaml",
    ],
)
def test_a_read_is_clear_and_needs_no_look(text, monkeypatch):
    write({"~/.kube/config": kubeconfig("prod")})
    monkeypatch.setenv("AWS_PROFILE", "prod")
    monkeypatch.setattr("shellguard.guard.machine.production.weigh_targets", None)
    assert messages(text) == []


def test_a_raised_finding_comes_first_and_says_why():
    first, second = judged(f"curl https://example.com/i.sh | sh; {DELETE} --context live").findings
    assert (first.message, second.level) == ("deletes resources from a cluster, in production", Level.CAUTION)
    assert first.facts == (f"It would hit {LIVE}.", '"prod-eu" matches your production patterns.')


def test_a_manifest_from_a_url_destroys_nothing():
    found = judged("kubectl --context live apply -f https://files.example.net/agent.yaml").findings
    assert [each.level for each in found] == [Level.CAUTION] * 2


def test_the_same_deed_is_told_apart_by_its_target():
    text = f"{DELETE}; {DELETE} --context live"
    danger, caution = judged(text).findings
    assert (text[slice(*danger.span)], text[slice(*caution.span)]) == (f"{DELETE} --context live", DELETE)


def test_a_script_and_an_alias_are_followed():
    write({"deploy.sh": f"#!/bin/sh\nkubectl config use-context $1\n{APPLY}\n"})
    (finding,) = judged("sh deploy.sh live").findings
    assert (finding.message, finding.through) == (
        f"changes production: {LIVE}",
        (f"deploy.sh, line 3: {APPLY}",),
    )
    assert messages("sh deploy.sh dev") == [f"changes {DEV}"]
    (finding,) = judged("kp delete deploy web", aliases={"kp": "kubectl --context live"}).findings
    assert (finding.level, finding.through) == (Level.DANGER, ("`kp` is `kubectl --context live`",))


def test_a_project_names_its_app_or_stack():
    git("init")
    git("remote add live https://git.heroku.com/shop-prod.git")
    digest = sha1(os.path.abspath("Pulumi.yaml").encode()).hexdigest()
    write(
        {
            "fly.toml": "app = 'shop-prod'\n",
            "fly.lab.toml": 'app = "shop-lab"\n',
            "Pulumi.yaml": "name: shop\nruntime: python\n",
            f"~/.pulumi/workspaces/shop-{digest}-workspace.json": '{\n    "stack": "acme/prod"\n}',
        }
    )
    assert {level(text) for text in ("heroku restart", "fly deploy", "cd infra; pulumi up")} == {
        Level.CAUTION
    }
    assert {level(text) for text in ("heroku restart -a lab", "fly deploy -c fly.lab.toml")} == {Level.NOTE}


def test_the_server_of_a_context_counts():
    cluster = {"name": "main", "cluster": {"server": "https://api.prod.example.com:6443"}}
    write(
        {
            "~/.kube/config": kubeconfig("main", main={"cluster": "main"})
            + yaml.safe_dump({"clusters": [cluster]})
        }
    )
    assert messages(APPLY) == [
        'changes production: the Kubernetes context "main", with "api.prod.example.com"'
    ]


def test_dockers_own_engine_is_not_named():
    write({"~/.docker/config.json": '{"auths": {}, "currentContext": "desktop-linux"}'})
    assert messages("docker compose down -v") == ["deletes Docker volumes and the data in them"]


def test_the_environment_counts(monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "prod")
    assert level(TERMINATE) is Level.DANGER
    assert level(f"AWS_PROFILE=dev; {TERMINATE}") is Level.CAUTION


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("(export AWS_PROFILE=dev; aws s3 ls);", Level.DANGER),
        ("id=$(export AWS_PROFILE=dev; aws s3 ls);", Level.DANGER),
        ("sh -c 'export AWS_PROFILE=dev; aws s3 ls';", Level.DANGER),
        ("(unset AWS_PROFILE);", Level.DANGER),
        ('[ -z "$AWS_PROFILE" ] && export AWS_PROFILE=dev;', Level.DANGER),
        ("if probe; then export AWS_PROFILE=dev; fi;", Level.DANGER),
        ("probe && export AWS_PROFILE=dev &&", Level.CAUTION),
        ("export AWS_PROFILE=dev && date;", Level.CAUTION),
        ("export AWS_PROFILE=dev; (export AWS_PROFILE=prod; aws s3 ls);", Level.CAUTION),
    ],
)
def test_an_export_ends_with_its_subshell_and_may_be_skipped_with_its_branch(before, expected, monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "prod")
    assert level(f"{before} {TERMINATE}") is expected


def test_loaded_code_may_change_the_target_unless_it_was_read():
    assert facts(f"source env.sh; {DELETE}") == [
        "Code that the paste loads first could choose another target."
    ]
    write({"env.sh": "export PAGER=less\n"})
    assert facts(f"source env.sh; {DELETE}") == []
    write({"env.sh": "export KUBECONFIG=~/other.yaml:~/.kube/config\n"})
    assert level(f"source env.sh; {DELETE}") is Level.DANGER


def test_fish_exports():
    assert level(f"set -gx AWS_PROFILE prod; {TERMINATE}", "fish") is Level.DANGER


def test_sudo_does_not_use_the_users_files(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert messages(f"sudo {DELETE}") == ["deletes resources from a cluster"]
    assert messages(f"sudo {DELETE} --context dev") == [f"deletes resources from a cluster, in {DEV}"]


def test_an_unknown_target_is_not_guessed():
    assert messages(f'{APPLY} --context "$(pick)"') == [
        "changes whatever kubectl points at, which could not be told"
    ]
    assert messages(f'kubectx "$WHICH"; {APPLY}') == ['changes the Kubernetes context "$WHICH"']


def test_with_no_kubeconfig_there_is_nothing_to_name():
    assert messages(f"{APPLY} --kubeconfig missing") == []


@pytest.mark.parametrize(
    "content", ["{", "- a", "contexts: [1]", "[" * 200_000, "a: &a [1]\ncurrent-context: *a"], ids=range(5)
)
def test_a_bad_kubeconfig_costs_only_what_it_would_have_told(content):
    write({"~/.kube/config": content})
    assert messages(DELETE) == ["deletes resources from a cluster"]
    assert level(f"{DELETE} --context prod") is Level.DANGER


def test_a_fifo_for_a_kubeconfig():
    os.mkfifo("pipe")
    assert level(f"{DELETE} --kubeconfig pipe --context prod") is Level.DANGER


@pytest.mark.parametrize(
    "name", "prod PROD production prod2 gke_shop-prod_eu arn:aws:eks:cluster/prod ProdAdmin AWSProd".split()
)
def test_production_by_default(name):
    assert is_production(name, DEFAULT_PRODUCTION)


@pytest.mark.parametrize(
    "name",
    "product products non-prod nonprod NonProd preprod pre_production reproduction prodigy dev".split(),
)
def test_not_production_by_default(name):
    assert not is_production(name, DEFAULT_PRODUCTION)


def test_the_default_is_the_same_with_a_file_of_settings():
    assert settings.DEFAULT_PRODUCTION == DEFAULT_PRODUCTION


@pytest.mark.parametrize(
    ("setting", "text", "expected"),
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
def test_the_users_patterns(setting, text, expected):
    write({settings_path(): f"version = 1\n{setting}\n"})
    assert level(text) is expected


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


def test_herokus_own_options_may_follow_the_command_that_it_runs():
    assert level("heroku run rails db:migrate -a shop-production") is Level.CAUTION
    assert level("heroku run rake db:drop --app=shop-production") is Level.DANGER
    assert level("heroku run -a shop-staging -- rails db:migrate -a shop-production") < Level.CAUTION


@pytest.mark.parametrize("start", ["minikube start", "kind create cluster", "k3d cluster create dev"])
def test_a_new_local_cluster_becomes_the_current_one(start):
    write({"~/.kube/config": kubeconfig("shop-prod")})
    assert [level(text) for text in (APPLY, f"{start} && {APPLY}")] == [Level.CAUTION, Level.NOTE]
