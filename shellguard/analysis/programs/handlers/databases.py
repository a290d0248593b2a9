"""The statements that a database client is given, and what they would lose."""

import re
from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.values import Value, has_hole, shown
from shellguard.analysis.effects.vocabulary import Change, RunsCode
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.matching import matching

# Each counts only for a client whose spec gives it a value: to psql, `-q` and `-e` are flags.
_STATEMENT_OPTIONS = "-c -e -q -Q -cmd -execute --command --eval --init-command --query-string --sql"
_FILE_OPTIONS = "-f -i -init --file --queries-file"
_INCLUDE = r"(?im)^[ \t]*(?:\\ir?|\\include|\\\.|\.read|source) +([^\s;]+)"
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


def sql_client(call: Call) -> None:
    _run_sql(call, _scripts(call))
    output = call.options.value("--output")
    if output and output.text.startswith("|"):
        call.run_shell(output.with_text(output.text[1:]))


def sql_operands(call: Call) -> None:
    _run_sql(call, _scripts(call, call.rest))


def embedded(call: Call) -> Value:
    """The first operand is the database's file, and the others are statements."""
    sql_operands(call)
    return call.computed_from(call.input(call.rest[:1]))


def mongo(call: Call) -> None:
    call.emit(RunsCode(call.site, call.stdin))
    files = [call.read(name) for name in call.rest if name.text.endswith(".js")]
    for script in _scripts(call, [*call.rest, *files]):
        for pattern, what in _MONGO.items():
            if re.search(pattern, script.text):
                call.changes(Change.DATA, what)


def cypher(call: Call) -> None:
    scripts = _scripts(call, call.rest)
    if any(re.search(r"(?i)match \(\w+\) detach delete|drop database", each.text) for each in scripts):
        call.changes(Change.DATA, "deletes the whole graph")


def redis(call: Call) -> None:
    """With no operands, each line of input is a command, and is judged by the same rows."""
    lines = [] if call.rest else [line for line in call.stdin.text.splitlines() if line.strip()]
    # A bulk load has thousands of lines, and one of each kind will do.
    kinds = {(line.split()[0].lower(), has_hole(line)): line for line in lines}
    for line in kinds.values():
        command = Invocation(call.name, [Value(word) for word in line.split()])
        if found := next(matching(command, "changes"), None):
            call.changes(Change[str(found.usage.changes).upper()], found.filled(str(found.usage.says)))


def _scripts(call: Call, operands: Sequence[Value] = ()) -> list[Value]:
    """Statements come as operands, as an option's value, from a file or on standard input."""
    options = call.options
    if options.only_looks:
        return []
    undeclared = [options.operands[at] for at in sorted(options.doubtful)]
    undeclared += [each.value for each in options.given if each.value and each.takes is None]
    files = [call.read(name) for name in options.values(_FILE_OPTIONS)]
    scripts = [*operands, *undeclared, *options.values(_STATEMENT_OPTIONS), *files, call.stdin]
    return list({each.text: each for each in scripts}.values())


def _run_sql(call: Call, scripts: list[Value]) -> None:
    included = [each.with_text(name) for each in scripts for name in re.findall(_INCLUDE, each.text)]
    for script in (*scripts, *map(call.read, included)):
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
