"""Nothing here is run."""

import shlex
from pathlib import Path

import pytest

from shellguard.analysis.analyser import check
from shellguard.analysis.place import Place
from shellguard.hooks.wrap.destination import destination_of
from shellguard.hooks.wrap.judge import gravest_reading, guard_for, verdict_on
from shellguard.locations import settings_file


def destination(command):
    return destination_of(shlex.split(command), Place.here())


def verdict(command, text):
    found = destination(command)
    return verdict_on(text, guard_for(found), found)


def set_up(settings):
    path = Path(settings_file())
    path.parent.mkdir(parents=True)
    path.write_text(f"version = 1\n{settings}")


@pytest.mark.parametrize(
    ("command", "where", "client"),
    [
        ("ssh -p 2222 me@web-1", "web-1", None),
        ("sshpass -p hunter2 ssh -J gate web-1", "web-1", None),
        ("ssh -t db psql", "db, psql", "psql"),
        ("ssh -t db 'psql -l; bash'", "db, psql", None),
        ("ssh -t a docker exec -it db redis-cli", "a, the container db, redis-cli", "redis-cli"),
        ("podman run --rm -it debian", "debian", None),
        ("kubectl exec -it web -- mysql -phunter2", "the pod web, mysql", "mysql"),
        ("psql postgres://me:hunter2@db.example.com/shop", 'the database "shop" on "db.example.com"', "psql"),
        ("sqlite3 data/shop.db", "sqlite3 shop.db", "sqlite3"),
    ],
)
def test_destinations(command, where, client):
    found = destination(command)
    assert (found.where, found.client) == (where, client)


@pytest.mark.parametrize(
    ("command", "text", "level"),
    [
        ("ssh web", "git reset --hard", "caution"),
        ("ssh -i prod.pem -J prod-gate prod@web", "git reset --hard", "caution"),
        ("ssh web.prod.example.com", "git reset --hard", "danger"),
        ("ssh -o HostName=prod-1 web", "git reset --hard", "danger"),
        ("ssh web", "git pull; or git reset --hard", "caution"),
        ("ssh prod-1", "tail /var/log/syslog > notes", "clear"),
        ("ssh prod-1", "rm -rf build", "caution"),
        ("ssh web", "kubectl --context prod delete ns shop", "danger"),
        ("docker exec -it shop-prod sh", "git reset --hard", "danger"),
        ("docker --context prod exec -it web sh", "git reset --hard", "danger"),
        ("kubectl -n prod exec -it web -- sh", "git reset --hard", "danger"),
        ("psql shop", "select * from a where b > 'drop table a';", "clear"),
        ("psql shop", "select 1; --it's fine\ndrop table a;", "caution"),
        ("psql shop", "select 1;\nEND_OF_PASTE\n; drop table a;", "caution"),
        ("psql shop", "update a set b = 1 where c = 2;", "clear"),
        ("ssh -t db psql shop_prod", "update a set b = 1 where c = 2;", "caution"),
        ("mysql -h db.prod.example.com", "delete from a;", "danger"),
        ("sqlite3 /tmp/a.db", "drop table a;", "caution"),
        ("sqlite3 a.db", ".shell rm -rf ~", "danger"),
        ("redis-cli", "GET flushall", "clear"),
        ("redis-cli", "FLUSHALL", "caution"),
    ],
)
def test_levels(command, text, level):
    assert str(verdict(command, text).level) == level


@pytest.mark.parametrize("clients", [("mysql", None), (None, "mysql")])
@pytest.mark.parametrize(("text", "client"), [("git reset --hard", None), ("DROP TABLE u;", "mysql")])
def test_in_doubt_the_graver_reading_counts(clients, text, client):
    reading = gravest_reading(text, [destination("ssh web")._replace(client=each) for each in clients])
    assert (reading.verdict.stop, reading.destination.client) == (True, client)


@pytest.mark.parametrize(
    "text",
    [
        "select count(*) from a where b > 1;",
        "`id` int,\n`name` text);",
        "select '\u201ca\u201d'; -- it's fine",
        "insert into a values ($1, 'b');",
        "$$ language sql;",
        "and b = 1\norder by c;",
    ],
)
def test_sql_is_not_stopped_for_being_bad_shell(text):
    assert not gravest_reading(text, [destination("ssh web mysql"), destination("ssh web")]).verdict.stop


def test_the_current_kubernetes_context_counts_for_the_command_and_not_for_a_paste(home, monkeypatch):
    monkeypatch.delenv("KUBECONFIG", raising=False)
    (home / ".kube").mkdir()
    (home / ".kube/config").write_text(
        "current-context: shop-prod\ncontexts:\n- name: shop-prod\n  context: {cluster: shop}\n"
    )
    assert str(verdict("kubectl exec -it web -- sh", "git reset --hard").level) == "danger"
    assert str(verdict("ssh web", "kubectl delete ns shop").level) == "caution"


def test_this_machines_files_do_not_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "setup.sh").write_text("git reset --hard\n")
    assert not verdict("ssh web", "sh setup.sh").stop


def test_relaxed_waves_nothing_through_in_production():
    set_up('threat_model = "relaxed"\nproduction = ["live"]\n')
    assert not verdict("ssh web", "git reset --hard").stop
    assert verdict("ssh live-1", "rm -rf build").stop


def test_paranoid_holds_every_paste():
    set_up('threat_model = "paranoid"\n')
    assert verdict("ssh web", "ls").stop
    assert verdict("psql", "select 1;").stop


def test_a_pasted_wrap_is_judged_as_its_command():
    command = "ssh -p 2222 web 'rm -rf /srv/data'"
    wrapped, bare = check(f"shellguard wrap {command}"), check(command)
    assert [each.message for each in wrapped.findings] == [each.message for each in bare.findings] != []
