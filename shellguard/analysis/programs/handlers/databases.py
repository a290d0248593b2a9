"""Database clients, and the tools that reset a database."""

import re
from collections.abc import Iterator

from shellguard.analysis.effects.values import Value, shown
from shellguard.analysis.effects.vocabulary import Change, RunsCode
from shellguard.analysis.programs.call import Call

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
    options = call.old_options("-c -e -q -Q -f -i --command --execute --query --eval --file")
    files = [call.read(name) for name in options.values("-f -i --file")]
    return [*options.operands, *(value for _, value in options.given if value), *files, call.stdin]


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


def mongo(call: Call) -> None:
    call.emit(RunsCode(call.site, call.stdin))
    for script in _scripts(call):
        for pattern, what in _MONGO.items():
            if re.search(pattern, script.text):
                call.changes(Change.DATA, what)


def redis(call: Call) -> None:
    operands = call.old_options("-h -p -a -n -u -s --user --pass --cacert --cert --key --sni").operands
    lines = [" ".join(each.text for each in operands)] if operands else call.stdin.text.splitlines()
    for line in map(str.lower, lines):
        if re.match(r"\s*flush(?:all|db)\b", line):
            call.changes(Change.DATA, "deletes every key in a Redis database")
        elif re.match(r"\s*(?:del|unlink) .*…", shown(line)):
            call.changes(Change.DATA, "deletes a whole list of Redis keys")
        elif re.match(r"\s*shutdown\b", line):
            call.changes(Change.INFRASTRUCTURE, "stops a Redis server")


def cypher(call: Call) -> None:
    if any(re.search(r"(?i)match \(\w+\) detach delete|drop database", each.text) for each in _scripts(call)):
        call.changes(Change.DATA, "deletes the whole graph")


_RESETS = "wipes the application's database"
