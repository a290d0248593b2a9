"""Which programs have a target, and which of their options choose it, as their specs say."""

import pytest

from tests.guard.machine.scratch import facts

STAGING = 'the Kubernetes context "staging"'


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("k config use staging; oc delete deploy web", STAGING),
        ("k --request-timeout 5s config use-context staging; helm uninstall web", STAGING),
        ("helmfile --kube-context staging -n web destroy", f'{STAGING}, namespace "web"'),
        ("gcloud beta container clusters get-credentials --internal-ip staging; k delete svc web", STAGING),
        ("az aks get-credentials -g shop -n staging; flux uninstall", STAGING),
        ("aws s3 rb s3://reports --prof ops", 'the AWS profile "ops"'),
        ("eksctl delete cluster -p ops", 'the AWS profile "ops"'),
        ("bq --project_id shop rm sales", 'the Google Cloud project "shop"'),
        ("az account set -n Lab; az group delete -n web", 'the Azure subscription "Lab"'),
        (
            "tf workspace select -or-create test; tofu destroy",
            'the Terraform workspace "test", in the folder "shop"',
        ),
    ],
)
def test_the_target_is_read_as_the_spec_says(text, target):
    assert facts(text) == [f"It would hit {target}."]
