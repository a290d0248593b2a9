"""The quick reading of a kubeconfig, against a YAML library's."""

import json

import pytest
import yaml

from shellguard.guard.machine.targets import kubeconfig
from shellguard.guard.machine.targets.kubeconfig import Kubeconfig, parse_kubeconfig

NAME = "arn:aws:eks:eu-west-1:123456789012:cluster/shop"
EXTENSIONS = [{"extension": {"namespace": "other", "provider": "minikube"}, "name": "context_info"}]
SETTINGS = {
    "apiVersion": "v1",
    "clusters": [
        {
            "cluster": {"certificate-authority-data": "QUJD" * 400, "server": "https://a.example:6443"},
            "name": NAME,
        }
    ],
    "contexts": [
        {
            "context": {"cluster": NAME, "extensions": EXTENSIONS, "namespace": "web", "user": "ada"},
            "name": NAME,
        },
        {"context": {"cluster": "lab"}, "name": "ada@lab"},
    ],
    "current-context": NAME,
    "preferences": {},
    "users": [{"name": "ada", "user": {"exec": {"args": ["eks", "get-token"], "command": "aws"}}}],
}
EXPECTED = Kubeconfig(
    NAME,
    {NAME: {"cluster": NAME, "namespace": "web"}, "ada@lab": {"cluster": "lab"}},
    {NAME: {"server": "https://a.example:6443"}},
)
BY_HAND = """\
---
# Written by hand.
current-context: "lab"
contexts:
  - name: 'lab'
    context:

      # The default.
      cluster: one
"""


def test_the_layout_that_tools_write_needs_no_yaml(monkeypatch):
    monkeypatch.setattr(kubeconfig, "_loaded", None)
    assert parse_kubeconfig(yaml.safe_dump(SETTINGS)) == EXPECTED
    assert parse_kubeconfig(BY_HAND) == Kubeconfig("lab", {"lab": {"cluster": "one"}}, {})
    assert parse_kubeconfig('clusters: null\ncontexts: []\ncurrent-context: ""\n') == Kubeconfig("", {}, {})


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SETTINGS),
        json.dumps(SETTINGS, indent=2),
        yaml.safe_dump(SETTINGS, default_flow_style=None),
        yaml.safe_dump(SETTINGS, default_style='"'),
        yaml.safe_dump(SETTINGS, indent=4),
        yaml.safe_dump(SETTINGS).replace(f"current-context: {NAME}", f"current-context: {NAME} # now"),
        yaml.safe_dump(SETTINGS).replace("current-context: ", "current-context: >-\n  "),
        yaml.safe_dump(SETTINGS).replace("current-context: ", "current-context:\n  "),
        yaml.safe_dump(SETTINGS).replace("namespace: web", "namespace:\n      web"),
    ],
    ids=range(9),
)
def test_any_other_layout_is_read_alike(text):
    assert parse_kubeconfig(text) == EXPECTED
