"""Where each database client takes its statements from. Nothing here is run."""

import pytest

from shellguard.analysis.effects.vocabulary import Changes
from tests.support.analysis import commands, effects

DROP = "'drop table orders'"
SCRIPT = f"echo {DROP} > d.sql; "


def changes(text):
    return [each.what for each in effects(text, Changes)]


@pytest.mark.parametrize(
    "command",
    [
        "psql -q -f d.sql",
        "psql -eqf d.sql shop",
        "psql shop --fil=d.sql",
        f"psql -c 'select 1' -tAc {DROP}",
        r"psql -c '\i d.sql'",
        f"mysql -c -i -f -q -e {DROP}",
        f"mysql -p shop --init-command={DROP}",
        "mysql -f shop < d.sql",
        "mariadb -e 'source d.sql'",
        f"sqlite3 -header -separator , shop.db {DROP}",
        f"sqlite3 -cmd {DROP} shop.db",
        "sqlite3 -init d.sql shop.db",
        "sqlite3 shop.db '.read d.sql'",
        f"duckdb shop.db -c {DROP}",
        "sqlcmd -e -i d.sql",
        f"sqlcmd -e -Q {DROP}",
        f"clickhouse-client -f CSV -q {DROP}",
        "clickhouse client --queries-file d.sql",
        "snowsql -f d.sql",
        "hive -f d.sql",
        f"cockroach sql --insecure -e {DROP}",
        f"trino --execute={DROP}",
        f"influx -execute {DROP}",
        f"bq --location EU query {DROP}",
    ],
)
def test_a_statement_is_found(command):
    assert changes(SCRIPT + command) == ["drops the table orders"]


@pytest.mark.parametrize(
    "command",
    [
        "psql -o d.sql -c 'select 1'",
        "psql -q d.sql",
        "mysql -f d.sql",
        "mysql -i d.sql",
        f"psql -F {DROP} -c 'select 1'",
        f"bq query --dry_run {DROP}",
    ],
)
def test_other_options_hold_no_statement(command):
    assert not changes(SCRIPT + command)


def test_psql_pipes_its_output_to_a_command():
    assert commands("psql -o '|gzip -9' -c 'select 1'")[-1] == ["gzip", "-9"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"printf 'select 2\nFLUSHDB\n' | redis-cli -h cache", ["deletes every key in a Redis database"]),
        ("redis-cli --scan | xargs redis-cli del", ["deletes a whole list of Redis keys"]),
        ("echo flushall | redis-cli -x set note", []),
        ('redis-cli del "session:$id"', []),
        ("mongosh -u app -p --eval 'db.dropDatabase()'", ["drops a database"]),
        ("echo 'db.orders.drop()' > d.js; mongosh shop d.js", ["drops a collection"]),
        ("cypher-shell -d shop 'MATCH (n) DETACH DELETE n'", ["deletes the whole graph"]),
    ],
)
def test_other_clients(text, expected):
    assert changes(text) == expected
