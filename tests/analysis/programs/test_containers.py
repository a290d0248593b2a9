"""What the handlers of docker, kubectl and helm find. Nothing here is run."""

import pytest

from shellguard.analysis.effects.vocabulary import Changes, Installs, Runs
from tests.support.analysis import commands, effects, rules


def changes(text):
    return [each.what for each in effects(text, Changes)]


@pytest.mark.parametrize(
    ("options", "access"),
    [
        ("-v /Users:/h", "every home folder"),
        ("--volume=/home/:/h:ro", "every home folder"),
        ("-v /System/Volumes/Data/Users:/h", "every home folder"),
        ("-v /mnt/c/Users:/h", "every home folder"),
        ("-v ~/..:/h", "every home folder"),
        ("--mount type=bind,source=/var/home,target=/h", "every home folder"),
        ("-itv /Users/dana:/h", "your home folder"),
        ("-v /var/run:/var/run", "control of Docker, and so of this machine"),
        ("--use-api-socket", "control of Docker, and so of this machine"),
        ("--privileged=false --privileged", "root's powers over this machine"),
        ("--ip 10.0.0.2 -h web --cap-add net_raw,sys_admin", "root's powers over this machine"),
        ("--pid=container:web --pid host", "this machine's processes"),
    ],
)
@pytest.mark.parametrize(
    "start", ["docker -l debug run", "podman container create", "docker-compose -f a run"]
)
def test_a_container_reaches_the_host(start, options, access):
    assert changes(f"{start} {options} alpine") == [f"gives a container {access}"]


@pytest.mark.parametrize(
    "text",
    [
        "docker run --privileged=false alpine",
        "docker run -v /Users/dana/shop:/app alpine",
        "docker run -v /home alpine",
        "cd / && docker run -v home:/home alpine",
        "docker run alpine tool --privileged -v /:/host",
        "docker run --pid host --pid container:web alpine",
        "docker run --privileged --help",
        "docker rm web",
        'docker rm "$name"',
        "kubectl run db --image postgres --dry-run=client -- dropdb shop",
    ],
)
def test_nothing_is_handed_over_or_lost(text):
    assert not changes(text)


@pytest.mark.parametrize(
    ("start", "where"),
    [
        ("docker exec -it -u postgres db", "in the container db"),
        ("podman-compose -p shop exec -T --index 2 db", "in the container db"),
        ("docker run --rm --net host --entrypoint '' postgres", "in a new container"),
        ("k -n shop exec -it db-0 -c main --", "in the pod db-0"),
        ("oc rsh -c main db-0", "in the pod db-0"),
        ("kubectl debug db-0 --image postgres --target main --", "in the pod db-0"),
        ("incus exec dev --env A=1 --", "in a virtual machine"),
    ],
)
def test_the_command_inside_is_found(start, where):
    text = f"{start} dropdb -h localhost shop"
    assert commands(text)[-1] == ["dropdb", "-h", "localhost", "shop"]
    assert effects(text, Runs)[-1].site.remote == where


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("helm install -n shop web shop/web --version 1.2", ("helm", "shop/web", "1.2", "registry", None)),
        (
            "helm upgrade -i web web --repo https://charts.example.com",
            ("helm", "web", None, "registry", "https://charts.example.com"),
        ),
        (
            "helm install web oci://registry.example.com/charts/web",
            ("helm", "web", None, "registry", "oci://registry.example.com/charts"),
        ),
        ("helm install web ./chart -f values.yaml", ("helm", None, None, "path", "./chart")),
        (
            "helm plugin add https://example.com/org/diff",
            ("helm", None, None, "git", "https://example.com/org/diff"),
        ),
        (
            "oc apply -f https://example.com/a.yaml",
            ("kubernetes", None, None, "url", "https://example.com/a.yaml"),
        ),
    ],
)
def test_what_is_installed(text, expected):
    found = [
        (each.ecosystem, each.name, each.version, each.source, each.location)
        for each in effects(text, Installs)
    ]
    assert found == [expected]


@pytest.mark.parametrize(
    ("text", "is_bare"),
    [
        ("curl -O https://files.example.net/web.tgz && helm install web web.tgz", True),
        ("curl https://files.example.net/a.yaml | kubectl apply --dry-run=none -f -", True),
        ("kubectl apply --dry-run=server -f https://files.example.net/a.yaml", False),
        ("helm install web oci://registry.example.com/charts/web", False),
    ],
)
def test_a_package_from_a_bare_address(text, is_bare):
    assert ("package-from-url" in rules(text)) == is_bare
