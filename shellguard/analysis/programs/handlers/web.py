"""Programs that fetch from the web, and send to it."""

import posixpath
import re

from shellguard.analysis.effects.addresses import parse_address
from shellguard.analysis.effects.values import EMPTY, HOLE, From, Origin, Value, join, unknown
from shellguard.analysis.effects.vocabulary import Connects, Sends
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.run import mentions_deleting

_ASKS_ABOUT_ITSELF = (["--help"], ["--version"], ["-V"])
_CURL_DATA = "--data --data-ascii --data-binary --data-urlencode --json --form --variable --expand-data"
_CURL_LITERAL_DATA = "--data-raw --form-string"  # in which `@` names no file
_CURL_HEADERS = "--header --proxy-header --expand-header --user-agent --referer --url-query"
_CURL_LOGIN = "--user --cookie --oauth2-bearer"
# The commands of a .wgetrc that bear on where data goes, which wget compares without `_` and `-`.
_WGETRC = {
    "outputdocument": "--output-document",
    "dirprefix": "--directory-prefix",
    "postdata": "--post-data",
    "postfile": "--post-file",
    "bodydata": "--body-data",
    "bodyfile": "--body-file",
    "header": "--header",
    "method": "--method",
    "checkcertificate": "--check-certificate",
    "useaskpass": "--use-askpass",
}
_LOGIN_HEADER = r"(?i)[\w-]*(?:auth|token|key|cookie|secret|signature)[\w-]*:"


def fetched(call: Call, url: Value, *, verified: bool = True) -> Value:
    span = url.span or call.site.span
    if "://" not in url.text and url.text[:1].isalnum():
        url = url.with_text(f"http://{url.text}")
    call.emit(Connects(call.site._replace(span=span), url.text))
    if url.origins:
        call.emit(Sends(call.site, url.text, url, "address"))
    origins = [
        Origin(From.DOWNLOAD, url.text, span),
        *(each for each in url.origins if each.kind is From.DECODING),
    ]
    if not verified:
        origins.append(Origin(From.UNVERIFIED, "", span))
    return unknown().with_origins(*origins)


def _file_name(url: Value, folder: Value | None) -> Value:
    name = posixpath.basename(re.split("[?#]", parse_address(url.text).path)[0])
    # `$URL` alone gives a file whose name is not known.
    name = name or (HOLE if url.known is None else "index.html")
    return Value(f"{folder.text}/{name}" if folder else name)


def _save(call: Call, url: Value, body: Value, folder: Value | None) -> None:
    name = _file_name(url, folder)
    # wget and aria2c give the new file another name.
    is_renamed = (
        call.is_in_place and call.name in ("wget", "aria2c") and not call.options.has("-N --timestamping")
    )
    call.write(
        name, body, append=is_renamed and call.walker.local.kind_by_now(call.path(name), call.frame) == "file"
    )
    if name.text.endswith(HOLE) or "?" in url.text:  # the server may choose the name
        call.walker.files.unpack(call.path(folder or Value(".")), body, among_others=not folder)


def _send_headers(call: Call, url: Value, headers: list[Value]) -> None:
    for header in headers:
        data = call.read(header.with_text(header.text[1:])) if header.text.startswith("@") else header
        call.emit(
            Sends(call.site, url.text, data, "login" if re.match(_LOGIN_HEADER, header.text) else "content")
        )


def _note_request(
    call: Call, url: Value, method: Value | None, bodies: list[Value], headers: list[Value]
) -> None:
    name = method.text.upper() if method else "POST" if bodies else "GET"
    if method and name not in ("GET", "HEAD", "OPTIONS"):
        call.emit(Sends(call.site, url.text, method))  # an order, even with no body
    # Most requests are plain downloads, which need no closer look.
    if name != "GET" or "=" in url.text or bodies:
        _judge_request(call, name, url, [*bodies, *headers])


def _judge_request(call: Call, method: str, url: Value, sent: list[Value]) -> None:
    if mentions_deleting([method, url.text, *(each.text for each in sent)]) and not call.options.only_looks:
        from shellguard.analysis.programs.deletes.requests import judge

        judge(call, method, url.text, sent)


def api(call: Call) -> None:
    """A program's own way to call its service, as `gh api` and `az rest` are."""
    options = call.options
    bodies = options.values("--field --raw-field --body --data")
    bodies += map(call.read, options.values("--input"))
    bodies += [
        call.read(each.with_text(each.text.partition("=@")[2])) for each in bodies if "=@" in each.text
    ]
    url = options.value("--url --uri") or next(iter(call.rest), Value(HOLE))
    method = options.value("--method")
    _judge_request(call, method.text.upper() if method else "POST" if bodies else "GET", url, bodies)


def grpc(call: Call) -> None:
    """The last operand is the procedure, and the one before it the server."""
    words = call.options.words
    server, procedure = ["", "", *words][-2:]
    is_call = {"list", "describe"}.isdisjoint(words)
    if is_call and mentions_deleting([procedure]) and not call.options.only_looks:
        from shellguard.analysis.programs.deletes.requests import judge_procedure

        judge_procedure(call, server, procedure)


def curl(call: Call) -> Value:
    options = call.options
    if call.words[:1] in _ASKS_ABOUT_ITSELF:
        return unknown()
    urls = [*options.operands, *options.values("--url --expand-url")] or [Value(HOLE)]
    targets, folder = options.values("--output"), options.value("--output-dir")
    uploads = _curl_uploads(call)
    printed = []
    for index, url in enumerate(urls):
        if url.text.startswith("file://"):
            body = call.read(url.with_text(url.text.removeprefix("file://")))
        else:
            body = fetched(call, url, verified=not options.has("--insecure"))
        for upload in uploads:
            call.emit(Sends(call.site, url.text, upload))
        for login in options.values(_CURL_LOGIN):
            call.emit(Sends(call.site, url.text, login, "login"))
        _send_headers(call, url, options.values(_CURL_HEADERS))
        _note_request(call, url, options.value("--request"), uploads, options.values(_CURL_HEADERS))
        if index < len(targets):
            printed.append(
                call.output(join([folder, targets[index]], "/") if folder else targets[index], body)
            )
        elif options.has("--remote-name --remote-name-all"):
            _save(call, url, body, folder)
        else:
            printed.append(body)
    return join(printed)


def _curl_uploads(call: Call) -> list[Value]:
    options = call.options
    uploads = [
        call.stdin if name.text == "." else call.read(name) for name in options.values("--upload-file")
    ]
    uploads += options.values(_CURL_LITERAL_DATA)
    for data in options.values(_CURL_DATA):
        from_file = re.match(r"(?:[\w\[\].-]*=[@<]|\w*@)\"?([^;\"]+)", data.text)
        uploads.append(
            call.read(data.with_text(from_file[1])).with_origins(*data.origins) if from_file else data
        )
    return uploads


def wget(call: Call) -> Value:
    if call.words[:1] in _ASKS_ABOUT_ITSELF:
        return unknown()
    options = _wget_options(call)
    if askpass := options.value("--use-askpass"):
        call.run_shell(askpass)
    checks = options.value("--check-certificate")
    is_unchecked = checks is not None and checks.text.lower() in ("off", "no", "0", "quiet")
    verified = not (is_unchecked or options.has("--no-check-certificate"))
    uploads = [
        *options.values("--post-data --body-data"),
        *map(call.read, options.values("--post-file --body-file")),
    ]
    target = options.value("--output-document")
    printed = []
    for url in options.operands or [Value(HOLE)]:
        body = fetched(call, url, verified=verified)
        for upload in uploads:
            call.emit(Sends(call.site, url.text, upload))
        _send_headers(call, url, options.values("--header --user-agent"))
        _note_request(call, url, options.value("--method"), uploads, options.values("--header"))
        if target:
            printed.append(call.output(target, body))
        elif not options.has("--spider"):
            _save(call, url, body, options.value("--directory-prefix"))
    return join(printed)


def _wget_options(call: Call) -> Invocation:
    """`-e post_file=x` is `--post-file=x`."""
    implied = []
    for command in call.options.values("--execute"):
        name, _, value = command.text.partition("=")
        if option := _WGETRC.get(re.sub(r"[\s_-]", "", name).lower()):
            implied.append(command.with_text(f"{option}={value.strip()}"))
    return Invocation(call.name, [*implied, *call.arguments]) if implied else call.options


def downloader(call: Call) -> Value:
    options = call.options
    if not options.operands:
        return EMPTY
    url, *rest = options.operands
    target = options.value("-o") or next(iter(rest), None)
    folder = options.value("--dir")
    if target:
        return call.output(join([folder, target], "/") if folder else target, fetched(call, url))
    _save(call, url, fetched(call, url), folder)
    return EMPTY


def browser(call: Call) -> Value:
    return join([fetched(call, url) for url in call.options.operands[-1:]])


def _is_body(item: Value) -> bool:
    """Not a header, as in `Name:value`, nor a query's `name==value`, nor input that is not known."""
    return item.known not in (None, "") and not re.match(r"[\w-]+(?:==|:(?!=))", item.text)


def httpie(call: Call) -> Value:
    options = call.options
    operands = options.operands
    method = (
        operands[0]
        if operands and re.fullmatch("(?i)get|post|put|patch|delete|head", operands[0].text)
        else None
    )
    url, *items = operands[1 if method else 0 :] or [Value(HOLE)]
    if url.text.startswith(":"):
        url = url.with_text("localhost" + url.text)
    bodies = [each for each in (call.stdin, *items, *options.values("--raw")) if _is_body(each)]
    _note_request(call, url, method, bodies, items)
    for item in [call.stdin, *items, *options.values("--raw")]:
        from_file = re.match(r"[\w-]*:?=?@(.+)", item.text)
        _send_headers(call, url, [item.with_text("@" + from_file[1]) if from_file else item])
    return call.output(options.value("--output"), fetched(call, url))
