"""Options in unusual places and spellings, on the real specs."""

import pytest

from shellguard.analysis.analyser import check


@pytest.mark.parametrize(
    "text",
    [
        "terragrunt --log-level debug run --all destroy",
        "terragrunt --working-dir infra run-all destroy",
        "terragrunt run --all -- apply -destroy",
        'kubectl delete ns shop --dry-run="$DRY_RUN"',
        "rclone purge remote:b --dry-run=$DRY",
        "bq query --dry_run=0 'drop table x'",
        "aws --v2-debug s3 rb s3://b",
        "aws ssm delete-parameters --names faq help",
        "podman run --privileged --no-hostname alpine",
        "gcloud compute instances delete -- web-1",
        "kubectl delete pod/a deploy/web-${ENV}",
        "fio --name=w --filename=/dev/sda --rw=write --name=r --rw=read",
        "hg purge -X'*.py'",
        "pkill -term -u bob",
        "lvreduce -L -1t vg/data",
        "fdisk -cdos /dev/sda",
        "sudo A=b -E C=d -H rm -rf /",
        "kubectl.exe delete ns shop",
        "man -P 'rm -rf ~' ls",
        "rm -rf " + "--no-a a " * 500 + "~",
    ],
    ids=lambda text: text[:60],
)
def test_an_odd_option_does_not_hide_what_a_command_does(text):
    assert [each for each in check(text).stopping_findings if each.rule != "not-fully-read"]
