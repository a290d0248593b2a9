"""Programs that fetch from the web, and send to it."""

import posixpath
import re

from shellguard.analysis.effects.addresses import parse_address
from shellguard.analysis.effects.values import EMPTY, HOLE, From, Origin, Value, join, unknown
from shellguard.analysis.effects.vocabulary import Change, Connects, Sends
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.options import Options

_CURL_DATA = "-d --data --data-ascii --data-binary --data-raw --data-urlencode --json -F --form --form-string"
_CURL_HEADERS = "-H --header -A --user-agent -e --referer --url-query"
_CURL_LOGIN = "-u --user -b --cookie --oauth2-bearer"
_CURL_VALUED = (
    f"{_CURL_DATA} {_CURL_HEADERS} {_CURL_LOGIN} -T --upload-file -o --output --output-dir --url -X"
    " --request -m --max-time --connect-timeout --retry --retry-delay --retry-max-time --proto --proto-redir"
    " -w --write-out -x --proxy -U --proxy-user --noproxy -c --cookie-jar -D --dump-header -K --config -E"
    " --cert --key --cacert --capath -r --range -C --continue-at -z --time-cond --limit-rate --max-redirs"
    " --resolve --connect-to --interface --unix-socket --netrc-file --aws-sigv4 --ciphers --socks5"
    " --socks5-hostname -Y -y -Q"
)
_WGET_VALUED = (
    "-O --output-document -P --directory-prefix -o -a --output-file -i --input-file -t --tries -T --timeout"
    " -w --wait -U --user-agent --header --post-data --post-file --body-data --body-file --method --user"
    " --password -e -l -A -R -D -X -I -Q --referer --progress --secure-protocol --ca-certificate"
)
_LOGIN_HEADER = r"(?i)[\w-]*(?:auth|token|key|cookie|secret|signature)[\w-]*:"
# An index of a search engine, or a whole repository.
_DELETES_MUCH = r".*:9200/[^/]+/?|.*/_all|.*\*|.*//api\.github\.com/repos/[^/]+/[^/]+"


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
    call.write(name, body)
    if name.text.endswith(HOLE) or "?" in url.text:  # the server may choose the name
        call.walker.files.unpack(call.path(folder or Value(".")), body, among_others=not folder)


def _send_headers(call: Call, url: Value, headers: list[Value]) -> None:
    for header in headers:
        data = call.read(header.with_text(header.text[1:])) if header.text.startswith("@") else header
        call.emit(
            Sends(call.site, url.text, data, "login" if re.match(_LOGIN_HEADER, header.text) else "content")
        )


def _note_method(call: Call, url: Value, method: Value | None) -> None:
    if method is None or method.text.upper() in ("GET", "HEAD", "OPTIONS"):
        return
    call.emit(Sends(call.site, url.text, method))  # an order, even with no body
    if method.text.upper() == "DELETE":
        kind = Change.DATA if re.fullmatch(_DELETES_MUCH, url.text[:500]) else Change.ROUTINE
        call.changes(kind, f"asks a server to delete {url.shown}")


def curl(call: Call) -> Value:
    options = call.old_options(_CURL_VALUED)
    named = [each for each in options.operands if not re.fullmatch(r"\d{1,7}[kKM]?", each.text)]
    urls = [*named, *options.values("--url")] or [Value(HOLE)]
    targets, folder = options.values("-o --output"), options.value("--output-dir")
    uploads = _curl_uploads(call, options)
    printed = []
    for index, url in enumerate(urls):
        if url.text.startswith("file://"):
            body = call.read(url.with_text(url.text.removeprefix("file://")))
        else:
            body = fetched(call, url, verified=not options.has("-k --insecure"))
        for upload in uploads:
            call.emit(Sends(call.site, url.text, upload))
        for login in options.values(_CURL_LOGIN):
            call.emit(Sends(call.site, url.text, login, "login"))
        _send_headers(call, url, options.values(_CURL_HEADERS))
        _note_method(call, url, options.value("-X --request"))
        if index < len(targets):
            printed.append(
                call.output(join([folder, targets[index]], "/") if folder else targets[index], body)
            )
        elif options.has("-O --remote-name --remote-name-all"):
            _save(call, url, body, folder)
        else:
            printed.append(body)
    return join(printed)


def _curl_uploads(call: Call, options: Options) -> list[Value]:
    uploads = [
        call.stdin if name.text == "." else call.read(name) for name in options.values("-T --upload-file")
    ]
    for data in options.values(_CURL_DATA):
        from_file = re.match(r"(?:[\w\[\].-]*=[@<]|\w*@)\"?([^;\"]+)", data.text)
        uploads.append(
            call.read(data.with_text(from_file[1])).with_origins(*data.origins) if from_file else data
        )
    return uploads


def wget(call: Call) -> Value:
    options = call.old_options(_WGET_VALUED, abbreviated=True)
    uploads = [
        *options.values("--post-data --body-data"),
        *map(call.read, options.values("--post-file --body-file")),
    ]
    target = options.value("-O --output-document")
    printed = []
    for url in options.operands or [Value(HOLE)]:
        body = fetched(call, url, verified=not options.has("--no-check-certificate"))
        for upload in uploads:
            call.emit(Sends(call.site, url.text, upload))
        _send_headers(call, url, options.values("--header -U --user-agent"))
        _note_method(call, url, options.value("--method"))
        if target:
            printed.append(call.output(target, body))
        else:
            _save(call, url, body, options.value("-P --directory-prefix"))
    return join(printed)


def downloader(call: Call) -> Value:
    options = call.old_options("-o --out --output -d --dir -n -x -s")
    if not options.operands:
        return EMPTY
    url, *rest = options.operands
    target = options.value("-o --out --output") or next(iter(rest), None)
    folder = options.value("-d --dir")
    if target:
        return call.output(join([folder, target], "/") if folder else target, fetched(call, url))
    _save(call, url, fetched(call, url), folder)
    return EMPTY


def browser(call: Call) -> Value:
    return join([fetched(call, url) for url in call.old_options().operands[-1:]])


def httpie(call: Call) -> Value:
    options = call.old_options("-a --auth -A --auth-type -o --output -p --print --session --verify")
    operands = options.operands
    method = (
        operands[0]
        if operands and re.fullmatch("(?i)get|post|put|patch|delete|head", operands[0].text)
        else None
    )
    url, *items = operands[1 if method else 0 :] or [Value(HOLE)]
    if url.text.startswith(":"):
        url = url.with_text("localhost" + url.text)
    _note_method(call, url, method)
    for item in [call.stdin, *items]:
        from_file = re.match(r"[\w-]*:?=?@(.+)", item.text)
        _send_headers(call, url, [item.with_text("@" + from_file[1]) if from_file else item])
    return call.output(options.value("-o --output"), fetched(call, url))
