"""Which cluster is meant. Nothing here connects to one."""

import pytest

from shellguard.box.runner import RunnerError
from shellguard.box.runners.kubernetes import create
from shellguard.box.runners.kubernetes.target import Target, find_target
from shellguard.guard.settings.runners import RunnerSettings
from shellguard.supervisor.protocol import Policy
from tests.box.runners.kubernetes.stand_in import kubeconfig


def write(path, context, server="https://cluster.invalid"):
    path.parent.mkdir(exist_ok=True)
    path.write_text(kubeconfig(server, context))
    return path


def test_the_setting_comes_before_the_variable_and_that_before_the_home(home, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    assert find_target(RunnerSettings()) == Target("shellguard-boxes")
    write(home / ".kube/config", "home")
    assert find_target(RunnerSettings()).context == "home"
    monkeypatch.setenv(
        "KUBECONFIG", f"{home}/gone:{write(home / 'a', 'first')}:{write(home / 'b', 'second')}"
    )
    assert find_target(RunnerSettings()).context == "first"
    assert find_target(RunnerSettings(context="second")).context == "second"
    assert find_target(RunnerSettings(kubeconfig=write(home / "own", "own"))).context == "own"


def test_no_other_cluster_stands_in_for_one_that_is_named(home, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    with pytest.raises(RunnerError, match="no kubeconfig"):
        find_target(RunnerSettings(context="staging"))
    write(home / ".kube/config", "production")
    with pytest.raises(RunnerError, match=r'no context "staging" .* one of: production'):
        find_target(RunnerSettings(context="staging"))
    with pytest.raises(RunnerError, match=f"no kubeconfig at {home}/gone"):
        find_target(RunnerSettings(kubeconfig=home / "gone"))
    monkeypatch.setenv("KUBECONFIG", str(home / "gone"))
    with pytest.raises(RunnerError, match=f"no kubeconfig at {home}/gone"):
        find_target(RunnerSettings())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no current context"),
        ("kind: Config\ntoken: hunter2: x\n", "not valid YAML at line 2"),
        ("- hunter2", "not a kubeconfig"),
        ("current-context: a\ncontexts: [{name: a, context: {cluster: gone}}]", "not a kubeconfig"),
    ],
)
def test_a_bad_kubeconfig_is_named_and_not_quoted(home, text, words):
    (home / "config").write_text(text)
    with pytest.raises(RunnerError, match=words) as caught:
        find_target(RunnerSettings(kubeconfig=home / "config"))
    assert str(home / "config") in str(caught.value)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("namespace", ["Boxes", "a/../b", "a?b", "-a", "a" * 64])
def test_a_namespace_is_a_plain_name(namespace):
    with pytest.raises(RunnerError, match="cannot be a namespace"):
        find_target(RunnerSettings(namespace=namespace))


@pytest.mark.parametrize(
    ("context", "server", "here"),
    [
        ("team", "https://cluster.invalid", False),
        ("kind-kind", "https://127.0.0.1:6443", True),
        ("minikube", "https://cluster.invalid", True),
    ],
)
def test_the_boundary_owns_up_to_a_cluster_on_this_machine(home, context, server, here):
    runner = create("k", RunnerSettings(kubeconfig=write(home / "config", context, server)), Policy())
    assert runner.remote
    assert runner.on_this_machine == ("perhaps yours" in runner.boundary) == here
    for words in (f'"{context}"', "shares its node's kernel", "is bare", "unless NetworkPolicy is enforced"):
        assert words in runner.boundary


def test_the_boundary_does_not_vouch_for_a_runtime_class(home):
    runner = create(
        "k", RunnerSettings(kubeconfig=write(home / "config", "team"), runtime_class="kata"), Policy()
    )
    assert 'relies on RuntimeClass "kata"' in runner.boundary
    assert runner.advice is None
