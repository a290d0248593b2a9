"""Whether a request deletes: by its HTTP method, or by the name of its endpoint, mutation or procedure."""

import re
from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.addresses import Address, parse_address
from shellguard.analysis.effects.values import HOLE, Value, shown
from shellguard.analysis.effects.vocabulary import Change, Changes
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.deletes.words import (
    DELETES,
    Deletion,
    deletion_in,
    is_slight_anywhere,
    nouns_in,
)
from shellguard.lazy import regex

_LONGEST_URL, _LONGEST_BODY = 2000, 20_000
_READS = ("GET", "HEAD", "OPTIONS")
# Where people try an API of their own, or one that only pretends.
_PLAYGROUNDS = (
    *("test", "host.docker.internal", "httpbin.org", "httpbingo.org", "pie.dev", "postman-echo.com"),
    *("jsonplaceholder.typicode.com", "reqres.in", "dummyjson.com"),
)
# On these ports, even this machine has a store, or a tunnel to one: Elasticsearch, CouchDB, Solr, Qdrant,
# Meilisearch, Typesense, Milvus, InfluxDB, ClickHouse, ArangoDB, Neo4j, Consul, Vault, etcd, Nomad, RabbitMQ.
_STORE_PORT = regex(
    r"[^?#]*?:(?:920[01]|5984|8983|633[34]|7700|8108|19530|8086|8123|8529|7474|8500|8200|2379|4646|15672)\b"
)
_STORE_PATH = regex(r"/_all\b|\*|/_delete_by_query|/admin/tsdb/|/apis?/.*\bnamespaces/")
_REPOSITORY = regex(r"\brepos/[^/]+/[^/]+/?$")  # whatever its name is
_OVERRIDE = regex(r"""(?i)(?:\bx-(?:http-)?method(?:-override)?:\s*|\b_method["']?\s*[=:]\s*["']?)delete\b""")
# The query of an RPC-like API, the method of JSON-RPC, and AWS's header.
_ACTION = regex(
    r"""(?i)(?:(?:^|[?&])(?:action|op|cmd|command)=|"(?:action|method)"\s*:\s*"|^x-amz-target:\s*\w+\.)([\w.]+)"""
)
_STATEMENT = regex(
    r"(?i)(?:^\s*|\b(?:q|query)=)((?:drop|truncate)(?:\s|\+|%20)+(?:table|database|measurement))\b"
    r"""|(<delete>)\s*<query>|("delete")\s*:\s*\{\s*"query\""""
)
_MUTATION = regex(r"\bmutation\b[^{]{0,500}(?=\{)")
_GRAPHQL_TOKEN = regex(r"\\[nrt]|[{}()]|\w+\s*:|\w+")


def judge(call: Call, method: str, url: str, sent: Sequence[Value]) -> bool:
    """Tells of a request that deletes, and returns whether it does. `sent` has its headers and bodies."""
    url = url[:_LONGEST_URL]
    address = parse_address(url)
    path, _, query = address.path.partition("?")
    texts = [f"?{query}", *(each.text[:_LONGEST_BODY] for each in sent)]
    if method == "DELETE" or (method not in _READS and any(map(_OVERRIDE.search, texts))):
        is_routine = _is_slight(url, path) or _is_for_development(url, address)
        what = f"asks a server to delete {'something' if url == HOLE else shown(url)}"
        call.changes(Change.ROUTINE if is_routine else Change.DATA, what)
        return True
    words = next(_deleting_words(method, path, texts), None)
    if words:
        report_guess(call, words, is_routine=_is_for_development(url, address))
    return words is not None


def judge_procedure(call: Call, server: str, name: str) -> None:
    """A remote procedure such as `shop.v1.Orders/DeleteOrder`."""
    if _is_delete(re.split("[./]", name)[-1]):
        report_guess(call, name, is_routine=_is_for_development(server, parse_address(server)))


def report_guess(call: Call, words: str, *, is_routine: bool = False) -> None:
    what = f'seems to delete something (a guess from "{shown(words)}")'
    call.emit(Changes(call.site, Change.ROUTINE if is_routine else Change.DATA, what, is_guess=True))


def _deleting_words(method: str, path: str, texts: Sequence[str]) -> Iterator[str]:
    if method not in _READS:
        yield from _endpoint(path)
    for text in texts:
        yield from filter(_is_delete, _ACTION.findall(text))
        yield from filter(_is_delete, _mutations(text))
        yield from ("".join(groups) for groups in _STATEMENT.findall(text))


def _endpoint(path: str) -> Iterator[str]:
    """`/users/7/delete`, `/users/delete/7`, `/chat.delete`, `/orders/_delete_by_query`"""
    segments = [each for each in path.split("/") if each]
    for at, segment in list(enumerate(segments))[-2:]:
        name = re.sub(r"\.(?:json|php)$", "", segment)
        deletion = deletion_in(name)
        # A name in the middle is a thing's own, as in `/repos/ada/delete-me/issues`.
        if deletion and (at == len(segments) - 1 or not deletion.nouns):
            before = nouns_in(segments[at - 1]) if at else ()
            if _is_loss(deletion._replace(nouns=before[-1:] + deletion.nouns)):
                yield "/".join(segments[max(at - 1, 0) :])


def _mutations(text: str) -> Iterator[str]:
    """The top fields of a GraphQL mutation, which may stand in a JSON string."""
    start = _MUTATION.search(text)
    depth = 0
    for token in _GRAPHQL_TOKEN.findall(text, start.end()) if start else ():
        depth += (token in "{(") - (token in "})")
        if depth == 0:
            return
        if depth == 1 and token.isidentifier():
            yield token


def _is_delete(name: str) -> bool:
    deletion = deletion_in(name)
    return deletion is not None and _is_loss(deletion)


def _is_loss(deletion: Deletion) -> bool:
    is_plain = deletion.verb in DELETES - {"drop"} and not is_slight_anywhere(deletion.nouns)
    return is_plain or deletion.is_of_value


def _is_slight(url: str, path: str) -> bool:
    """`/cache`, or one of `/labels/bug`. In a store, a lone `/sessions` is an index or a database."""
    segments = [each for each in path.split("/") if each][-2:]
    if "*" in path or _REPOSITORY.search(url) or (len(segments) == 1 and _STORE_PORT.match(url)):
        return False
    return any(len(nouns) == 1 and is_slight_anywhere(nouns) for nouns in map(nouns_in, segments))


def _is_for_development(url: str, address: Address) -> bool:
    if not (address.is_loopback or address.is_under(*_PLAYGROUNDS)):
        return False
    return "/_doc/" in address.path or not (_STORE_PORT.match(url) or _STORE_PATH.search(address.path))
