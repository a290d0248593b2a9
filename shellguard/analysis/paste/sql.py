"""Tells bare SQL from the shell's `select` and `set`, and from programs named like its verbs."""

import re

from shellguard.lazy import regex

# Comments, a code fence, and the prompts of mysql, sqlite3, psql and sqlplus.
_LEAD = regex(
    r"(?is)(?:\s++|--[^\n]*+|/\*.*?\*/|```\w*sql\w*|(?:mysql|sqlite|sql|mariadb \[\S+\])>|\w+=[#>] )*+"
)
_NAME = r"""(?:[\w$#@]++|"[^"]++"|`[^`]++`|\[[^\]]++\]|'[^']*+')"""
_TABLE = rf"{_NAME}(?:[.@]{_NAME})*+"
_OBJECT = (
    "table|database|schema|index|view|user|role|sequence|function|procedure|trigger|extension|type|policy"
    "|tablespace|keyspace|domain|event|login|publication|subscription|warehouse"
)
_MODIFIER = (
    "or replace|or alter|unique|temp|temporary|materialized|virtual|external|global|unlogged"
    "|clustered|nonclustered"
)
_QUERY = (
    rf"select (?!\w+ in |\w+ ?;? do |(?:the|an?|your) \w+ (?<!from ))[^;]*?\bfrom ?(?:{_TABLE}|\()"
    r"""|select (?:[\d'"@*(]|[\w.]+\(|current_\w+|distinct |top \d)"""
    rf"|insert (?:or \w+ |ignore )?(?:into|overwrite) {_TABLE}|(?:replace|merge|upsert) into {_TABLE}"
    rf"|update (?:only )?{_TABLE}(?: (?:as )?\w+)? (?:set \S+ ?=|set \(|(?:inner |left )?join )"
    rf"|delete (?:\w+ )?from {_TABLE}(?: ?;| ?$| (?:as )?(?:\w+ )?(?:where|using|join|inner|left"
    rf"|limit|returning)\b)"
    rf"|with (?:recursive )?{_NAME} ?(?:\([^)]*\) ?)?as (?:materialized )?\("
)
_STATEMENT = regex(
    rf"(?:explain (?:\([^)]*\) |analy[sz]e |verbose |query plan )*)?(?:{_QUERY})"
    rf"|(?:create|drop|alter) (?:(?:{_MODIFIER}) )*(?:{_OBJECT}) (?![^;]* --?[a-z]){_TABLE}"
    r"|reindex (?:database|schema|index) |alter (?:system|session|default privileges) "
    rf"|(?:truncate|rename|lock|optimize|analyze|reindex) tables? (?![^;]*-[sr-]){_TABLE}"
    rf"|(?:grant|revoke) [\w ,()]+ (?:on \S+(?: \S+){{0,4}} (?:to|from) |(?:to|from) {_TABLE} ?;)"
    r"|show (?:full |global )?(?:databases|tables|schemas|grants|columns|variables|processlist"
    r"|create \w+)\b(?! -)"
    rf"|copy {_TABLE} ?(?:\([^)]*\) )?(?:from|to) (?:'|stdin|stdout)"
    r"|start transaction|begin (?:transaction|tran|work)\b|begin ?; (?!.*\bend\b)"
    r"|flush privileges|pragma \w+ ?[(=;]"
    r"|(?:set (?:global |session |local )?@*[\w.]+(?: ?= ?| to )|set names )[^;]+;|declare @\w"
    rf"|(?:use|describe|desc|truncate) {_TABLE}(?: cascade| restart identity)* ?;"
    r"|(?:vacuum|analyze|commit|rollback)(?: \w+){0,3} ?;|call [\w.]+\(",
    re.IGNORECASE,
)
# In capitals these need no more than a semicolon, or a second keyword.
_SHOUTED = regex(
    r"(?:SELECT|SHOW|SET|TRUNCATE|BEGIN|EXEC|DROP|CREATE|ALTER|REFRESH)\b(?:(?: [^;]*)?;"
    r"| [A-Z]{3,} )|TRUNCATE \w"
)
_SHELL_SET = regex(r"set [\w.]+=[^;]*;(?! ?(?i:select|set|insert|update|delete|drop|create|alter)\b)")


def is_sql(text: str) -> bool:
    lead = _LEAD.match(text)
    assert lead, "it can be empty"
    start = text[lead.end() : lead.end() + 2000]
    statement = " ".join(re.sub(r"(?s)(?<!\S)-- [^\n]*|/\*.*?\*/", " ", start).split())
    return bool(_STATEMENT.match(statement) or _SHOUTED.match(statement)) and not _SHELL_SET.match(statement)
