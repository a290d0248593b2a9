"""The statements that a database client is given, whether they write, and what they would lose."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from shellguard.analysis.effects.values import Value, has_hole, shown, starts_with_hole
from shellguard.analysis.effects.vocabulary import Change, Deletes, Hits, RunsCode
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.impact import impact_row
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.matching import matching
from shellguard.lazy import NamedTuple, regex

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
_CREATES_OR_EMPTIES = regex(
    r"(?i)(?:(?P<create>create)(?: temp\w*| unlogged)?|drop|truncate|delete from|update|alter)"
    r"(?: (?P<kind>table|database|schema))?(?: if exists)? (?!if )(?P<name>[^\s(,]+)"
)
_TEMPORARY = regex(r"(?:/private|/var)?/tmp/|/dev/shm/|\$\{?TMPDIR\b")
_ALWAYS_TRUE = (
    r"\(?(?:true|1|(\d+) ?= ?\1|'' ?= ?'')\)?(?: (?:limit|returning|or) .*)?|.* or (?:true|(\d+) ?= ?\2)"
)
_MONGO = {
    r"\.dropDatabase\s*\(": "drops a database",
    r"\.drop\s*\(\s*\)": "drops a collection",
    r"\.(?:deleteMany|remove)\s*\(\s*(?:\{\s*\}\s*)?\)": "deletes every document in a collection",
    r"\.updateMany\s*\(\s*\{\s*\}": "changes every document in a collection",
}
# Of files on disk. A larger one is a dump, and would take longer to read than a check may.
_MOST_BYTES = 128 << 10
_LATELY = 100  # effects
_MOST_INCLUDED = 20
_MOST_LOSSES = 20  # of one script; a verdict lists fewer
# Rows of data, and code that is stored and not run.
_NOT_RUN = regex(r"(?ims)(?<=from stdin;)\n.*?(?:^\\\.$|\Z)|(?<=\bas)\s++(\$\w*\$).*?(?:\1|\Z)")
_WRITES = regex(
    r"(?i)(?:explain \(?analy[sz]e[^()]{0,40}?\)? ?)?"
    r"(?:insert|update|delete|merge|upsert|replace|alter|drop|truncate|rename|grant|revoke|reassign"
    r"|create(?! (?:or replace )?temp)|call|do|exec|execute|load|import|restore|refresh|reindex|cluster"
    r"|comment on|vacuum \(?full|optimize|repair|flush|kill|purge|shutdown|set (?:global|persist|password))\b"
    r"|copy [^ (]++ ?(?:\([^)]*\) ?)?from\b"
    r"|with .*?[()] ?(?:insert|update|delete|merge) "
    r"|select .*?(?:\binto (?!outfile|dumpfile|temp|@)|\b(?:setval|pg_(?:terminate|cancel)_backend) ?\()"
)
_CLIENT_WRITES = regex(
    r"(?im)^[ \t]*+(?:\\copy +[^ (]++ *+(?:\([^)\n]*\) *+)?from|\.import|\.restore)\b|\\gexec\b"
)
_MONGO_WRITES = regex(
    r"\.(?:insert|update|delete(?:One|Many)|replaceOne|remove|drop|create(?:Collection|Index|User|Role|View)"
    r"|renameCollection|bulkWrite|findAndModify|findOneAnd|save|grant|revoke|changeUserPassword|shutdownServer"
    r"|stepDown|reconfig|killOp)\w*+\s*+\(|\$(?:out|merge)['\"]?\s*+:"
)
_CYPHER_WRITES = regex(r"(?i)\b(?:create|merge|set|delete|remove|drop)\s")


class _Scripts(NamedTuple):
    run: list[Value]  # with the text of any that is a file on disk
    others: list[Value]  # words and input that may or may not be statements

    @property
    def all(self) -> list[Value]:
        distinct = {each.text: each for each in self.run}
        return [
            *distinct.values(),
            *{each.text: each for each in self.others if each.text not in distinct}.values(),
        ]


def sql_client(call: Call) -> None:
    _run_sql(call, _scripts(call))
    output = call.options.value("--output")
    if output and output.text.startswith("|"):
        call.run_shell(output.with_text(output.text[1:]))


def sql_operands(call: Call) -> None:
    _run_sql(call, _scripts(call, call.rest))


def sql_after_name(call: Call) -> None:
    """The first operand is the database, and the others are statements."""
    _run_sql(call, _scripts(call, call.rest[1:], call.rest[:1]))


def embedded(call: Call) -> Value:
    scripts = _scripts(call, call.rest[1:], call.rest[:1])
    opens_another = any(re.search(r"(?i)\battach\b|\.open\b", each.text) for each in scripts.all)
    _run_sql(call, scripts, is_throwaway=_is_throwaway(call) and not opens_another)
    return call.computed_from(call.input(call.rest[:1]))


def _is_throwaway(call: Call) -> bool:
    """A database in memory, in a temporary file, or in a file that the paste has just removed."""
    name = call.rest[0].text.removeprefix("file:") if call.rest else ""
    if not name or name.startswith(":memory:") or "mode=memory" in name:
        return True
    path = call.path(Value(name))
    is_new = any(isinstance(each, Deletes) and each.path == path for each in call.walker.effects[-_LATELY:])
    return is_new or _TEMPORARY.match(shown(path)) is not None


def mongo(call: Call) -> None:
    call.emit(RunsCode(call.site, call.stdin))
    scripts = _scripts(call, [call.read(name) for name in call.rest if name.text.endswith(".js")], call.rest)
    for script in scripts.all:
        for pattern, what in _MONGO.items():
            if re.search(pattern, script.text):
                call.changes(Change.DATA, what)
    if any(_MONGO_WRITES.search(each.text) or starts_with_hole(each.text) for each in scripts.run):
        _changes_its_target(call)


def cypher(call: Call) -> None:
    scripts = _scripts(call, call.rest)
    if any(re.search(r"(?i)match \(\w+\) detach delete|drop database", each.text) for each in scripts.all):
        call.changes(Change.DATA, "deletes the whole graph")
    if any(_CYPHER_WRITES.search(each.text) or starts_with_hole(each.text) for each in scripts.run):
        _changes_its_target(call)


def redis(call: Call) -> None:
    """With no operands, each line of input is a command, and is judged by the same rows."""
    lines = [] if call.rest else [line for line in _read(call, call.stdin).text.splitlines() if line.strip()]
    # A bulk load has thousands of lines, and one of each kind will do.
    kinds = {(line.split()[0].lower(), has_hole(line)): line for line in lines}
    for line in kinds.values():
        command = Invocation(call.name, [Value(word) for word in line.split()])
        if found := next(matching(command, "changes"), None):
            call.changes(Change[str(found.usage.changes).upper()], found.filled(str(found.usage.says)))
        elif (found := impact_row(command)) and found.usage.impact == "change":
            _changes_its_target(call)


def _changes_its_target(call: Call) -> None:
    """Which that is, is looked up later."""
    call.emit(Hits(call.site, target="", is_production=False))


def _scripts(call: Call, statements: Sequence[Value] = (), others: Sequence[Value] = ()) -> _Scripts:
    """Statements come as operands, as an option's value, from a file or on standard input."""
    options = call.options
    if options.only_looks:
        return _Scripts([], [])
    undeclared = [options.operands[at] for at in sorted(options.doubtful)]
    undeclared += [each.value for each in options.given if each.value and each.takes is None]
    files = [call.read(name) for name in options.values(_FILE_OPTIONS)]
    given = [*statements, *options.values(_STATEMENT_OPTIONS), *files]
    # Beside a statement, the input is data or is left unread.
    unused_input = [call.stdin] if given else []
    return _Scripts(
        [_read(call, each) for each in given or [call.stdin]], [*others, *undeclared, *unused_input]
    )


def _read(call: Call, script: Value) -> Value:
    """What cannot be read stays a hole, and so may be any statement."""
    text = call.walker.local.read(script.file, call.frame, _MOST_BYTES) if script.file else None
    if text is None:
        return script
    # PostgreSQL's comments need no space after their dashes.
    text = re.sub(r"(?m)^--.*", "", _NOT_RUN.sub("\n", text))
    return script.with_text(text if starts_with_hole(script.text) else f"{text}\n{script.text}")


def _run_sql(call: Call, scripts: _Scripts, *, is_throwaway: bool = False) -> None:
    def included(by: list[Value]) -> list[Value]:
        return [call.read(each.with_text(name)) for each in by for name in re.findall(_INCLUDE, each.text)]

    files = list(dict.fromkeys(included(scripts.run)))
    run = [*scripts.run, *(_read(call, each) for each in files[:_MOST_INCLUDED]), *files[_MOST_INCLUDED:]]
    every = _Scripts(run, [*scripts.others, *included(scripts.others)]).all
    writes = False
    for script in every:
        statements = _statements(script.text)
        if re.search(r"(?i)\bgrant all[^;]{0,200}@'%'", script.text):
            call.changes(Change.ACCESS, "gives an account full rights over a database, from any host")
        losses = () if is_throwaway else _losses(_on_what_was_there(call, statements))
        for what in islice(dict.fromkeys(losses), _MOST_LOSSES):
            call.changes(Change.DATA, shown(what))
        if script in run and not writes:
            writes = any(starts_with_hole(each) or _WRITES.match(each, 0, 2000) for each in statements)
            writes = writes or bool(_CLIENT_WRITES.search(script.text))
    if writes:
        _changes_its_target(call)
    for script in every:
        for command in re.findall(r"(?im)^[ \t]*(?:\\!|\.shell|\.system|system) (.*)", script.text):
            call.run_shell(script.with_text(command))
        for command in re.findall(r"(?i)\b(?:to|from) program '([^']*)'", script.text):
            call.elsewhere("on the database server").run_shell(script.with_text(command))


def _statements(script: str) -> list[str]:
    """Each kind once, on one line, with its strings emptied."""
    bare = re.sub(_STRINGS_AND_COMMENTS, lambda match: "''" if match[0][0] == "'" else " ", script)
    return [" ".join(each.split()) for each in dict.fromkeys(re.split(_BETWEEN_STATEMENTS, bare))]


def _on_what_was_there(call: Call, statements: list[str]) -> Iterator[str]:
    """Less those on a table or a database that the paste has created, and not only if it was missing."""
    made, options = call.walker.files.made_in_databases, call.options
    server = call.name, call.site.remote, *(each.text for each in options.values("--host --port"))
    database = *server, *options.words[:1], *(each.text for each in options.values("--dbname --database"))
    for statement in statements:
        if not (named := _CREATES_OR_EMPTIES.match(statement, 0, 500)):
            yield statement
            continue
        kind = (named["kind"] or "table").lower()
        thing = (server if kind == "database" else database), f"{kind} {named['name'].lower()}"
        if named["create"]:
            made.add(thing)
        elif thing not in made or "," in statement[: named.end() + 2]:
            yield statement


def _losses(statements: Iterable[str]) -> Iterator[str]:
    for statement in statements:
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
