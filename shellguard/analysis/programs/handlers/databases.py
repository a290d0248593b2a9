"""Database clients, and the tools that reset a database."""

import re
from collections.abc import Iterator

from shellguard.analysis.effects.values import Value, shown
from shellguard.analysis.effects.vocabulary import Change, RunsCode
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.registry import acts, program

_SQL_CLIENTS = (
    "psql pgcli mysql mariadb mycli sqlite3 sqlite duckdb sqlcmd sqlplus cqlsh clickhouse clickhouse-client"
    " cockroach snowsql trino presto beeline hive usql influx bq turso wrangler"
)
_STRINGS_AND_COMMENTS = r"(?s)'[^']*+'?|--\s[^\n]*|/\*(?!!).*?(?:\*/|\Z)"
# Also a client's own commands, the start of a block, and the end of a `WITH` clause.
_BETWEEN_STATEMENTS = r"(?im);|^[ \t]*+(?:[\\.#].*|use \S+$|go$)|\$\$|\bbegin\b|\)(?=\s*delete\b)"
_DROP = (
    r"drop (database|schema|table|keyspace|tablespace|measurement|role|user|owned by)(?: if exists)? ?(\S*)"
)
_ALWAYS_TRUE = (
    r"\(?(?:true|1|(\d+) ?= ?\1|'' ?= ?'')\)?(?: (?:limit|returning|or) .*)?|.* or (?:true|(\d+) ?= ?\2)"
)
_MONGO = {
    r"\.dropDatabase\s*\(": "drops a database",
    r"\.drop\s*\(\s*\)": "drops a collection",
    r"\.(?:deleteMany|remove)\s*\(\s*(?:\{\s*\}\s*)?\)": "deletes every document in a collection",
    r"\.updateMany\s*\(\s*\{\s*\}": "changes every document in a collection",
}


def _scripts(call: Call) -> list[Value]:
    """Statements come as operands, as an option's value, from a file or on standard input."""
    options = call.options("-c -e -q -Q -f -i --command --execute --query --eval --file")
    files = [call.read(name) for name in options.values("-f -i --file")]
    return [*options.operands, *(value for _, value in options.given if value), *files, call.stdin]


@program(_SQL_CLIENTS)
def sql_client(call: Call) -> None:
    for script in _scripts(call):
        if re.search(r"(?i)\bgrant all[^;]{0,200}@'%'", script.text):
            call.changes(Change.ACCESS, "gives an account full rights over a database, from any host")
        for what in _losses(script.text):
            call.changes(Change.DATA, shown(what))
        for command in re.findall(r"(?im)^[ \t]*(?:\\!|\.shell|\.system|system) (.*)", script.text):
            call.run_shell(script.with_text(command))
        for command in re.findall(r"(?i)\b(?:to|from) program '([^']*)'", script.text):
            call.elsewhere("on the database server").run_shell(script.with_text(command))


def _losses(script: str) -> Iterator[str]:
    bare = re.sub(_STRINGS_AND_COMMENTS, lambda match: "''" if match[0][0] == "'" else " ", script)
    for statement in (" ".join(each.split()) for each in re.split(_BETWEEN_STATEMENTS, bare)):
        if drop := re.match(_DROP, statement, re.IGNORECASE):
            yield f"drops the {drop[1].lower()} {drop[2]}"
        elif truncate := re.match(r"(?i)truncate (?:table )?(\S+)", statement):
            yield f"empties the table {truncate[1]}"
        elif altered := re.match(
            r"(?i)alter table (\S+) drop (?!constraint|index|key|foreign|primary)", statement
        ):
            yield f"drops part of the table {altered[1]}"
        elif changed := re.match(r"(?i)(?:delete from|(update)) (\S+)(?(1) .*?\bset )", statement[:2000]):
            condition = re.search(r"(?i)\bwhere ?(.*)", statement)
            if not condition or re.fullmatch(_ALWAYS_TRUE, condition[1][:500], re.IGNORECASE):
                yield f"{'changes' if changed[1] else 'deletes'} every row of {changed[2]}"


@program("mongo mongosh")
def mongo(call: Call) -> None:
    call.emit(RunsCode(call.site, call.stdin))
    for script in _scripts(call):
        for pattern, what in _MONGO.items():
            if re.search(pattern, script.text):
                call.changes(Change.DATA, what)


@program("redis-cli valkey-cli keydb-cli")
def redis(call: Call) -> None:
    operands = call.options("-h -p -a -n -u -s --user --pass --cacert --cert --key --sni").operands
    lines = [" ".join(each.text for each in operands)] if operands else call.stdin.text.splitlines()
    for line in map(str.lower, lines):
        if re.match(r"\s*flush(?:all|db)\b", line):
            call.changes(Change.DATA, "deletes every key in a Redis database")
        elif re.match(r"\s*(?:del|unlink) .*…", shown(line)):
            call.changes(Change.DATA, "deletes a whole list of Redis keys")
        elif re.match(r"\s*shutdown\b", line):
            call.changes(Change.INFRASTRUCTURE, "stops a Redis server")


@program("cypher-shell")
def cypher(call: Call) -> None:
    if any(re.search(r"(?i)match \(\w+\) detach delete|drop database", each.text) for each in _scripts(call)):
        call.changes(Change.DATA, "deletes the whole graph")


_RESETS = "wipes the application's database"
acts("dropdb", Change.DATA, {"*": "drops a database"})
acts("pg_dropcluster", Change.DATA, {"*": "deletes a PostgreSQL cluster and its data"})
acts("pg_restore", Change.DATA, {"-c|--clean": "drops what is in a database before restoring it"})
acts("mongorestore mongoimport", Change.DATA, {"--drop": "drops collections before restoring them"})
acts("mysqladmin mariadb-admin", Change.DATA, {"drop": "drops the database {}"})
acts("etcdctl", Change.DATA, {"del --prefix|--from-key": "deletes a range of keys from etcd"})
acts("consul", Change.DATA, {"kv delete -recurse": "deletes a tree of keys from Consul"})
acts("kafka-topics kafka-topics.sh", Change.DATA, {"--delete": "deletes a Kafka topic"})
acts(
    "rabbitmqctl",
    Change.DATA,
    {"reset|force_reset|purge_queue|delete_queue|delete_vhost": "deletes queued messages"},
)
acts("influx", Change.DATA, {"delete": "deletes time series data", "bucket delete": "deletes a bucket"})
acts("rails rake", Change.DATA, {"... db:drop*|db:reset|db:purge*|db:migrate:reset|db:truncate_all": _RESETS})
acts("artisan", Change.DATA, {"migrate:fresh|migrate:reset|migrate:refresh|db:wipe": _RESETS})
acts("manage.py django-admin", Change.DATA, {"flush|reset_db": _RESETS})
acts("prisma", Change.DATA, {"migrate reset": _RESETS, "db push --force-reset|--accept-data-loss": _RESETS})
acts("mix", Change.DATA, {"ecto.drop|ecto.reset": _RESETS})
acts("flyway", Change.DATA, {"clean": _RESETS})
acts("liquibase", Change.DATA, {"dropAll|drop-all": _RESETS})
acts("alembic", Change.DATA, {"downgrade base": _RESETS})
acts("sequelize sequelize-cli typeorm", Change.DATA, {"db:drop|db:migrate:undo:all|schema:drop": _RESETS})
acts("dotnet", Change.DATA, {"ef database drop": _RESETS})
acts("wp", Change.DATA, {"db drop|reset|clean": _RESETS, "site empty": _RESETS})
acts("supabase", Change.DATA, {"db reset --linked|--db-url": _RESETS})
acts("restic", Change.DATA, {"forget --prune": "deletes backups"})
acts("borg", Change.DATA, {"delete": "deletes backups"})
acts("tmutil", Change.DATA, {"delete": "deletes Time Machine backups"})
acts("ceph rbd rados", Change.DATA, {"... rm|remove|delete|purge|destroy|rmpool": "deletes data from Ceph"})
acts(
    "hdfs hadoop",
    Change.DATA,
    {"dfs|fs -rm|-rmr": "deletes files from HDFS", "namenode -format": "formats HDFS"},
)
acts("pg_resetwal", Change.DATA, {"!-n": "throws away PostgreSQL's write-ahead log"})
acts(
    "rdiff-backup duplicity kopia velero pgbackrest",
    Change.DATA,
    {"... delete|remove-*|expire": "deletes backups"},
)
