"""Commit messages, and what gh and glab post for others to read."""

from collections.abc import Sequence

from shellguard.analysis.effects.values import From, Origin, Value, join
from shellguard.analysis.effects.vocabulary import Sends
from shellguard.analysis.paste.secrets import formats
from shellguard.analysis.programs.call import Call
from shellguard.lazy import regex

_TEXTS = "--body --title --notes --message --description --comment --desc --subject"
_FILES = "--body-file --notes-file"
_PUBLIC_ENDPOINT = regex(
    r"issues|comments|gists|pulls|releases|discussions|notes|snippets|merge_requests|graphql"
)


def commit(call: Call) -> None:
    files = [
        each
        for each in call.options.values("--file")
        if each.text == "-" or call.walker.files.written(call.path(each))
    ]
    _check_quoting(call, [*call.options.values("--message"), *map(call.read, files)])


def post(call: Call) -> None:
    _post(call, [*call.options.values(_TEXTS), *map(call.read, call.options.values(_FILES))])


def post_release(call: Call) -> None:
    """The operands after the tag are files, each with an optional `#label`."""
    post(call)
    _post(call, [call.read(each.with_text(each.text.partition("#")[0])) for each in call.rest[1:]])


def create_gist(call: Call) -> None:
    _post(call, [call.input(call.rest), *call.options.values(_TEXTS)])


def edit_gist(call: Call) -> None:
    _post(call, [call.read(each) for each in (*call.options.values("--add"), *call.rest[1:])])


def api(call: Call) -> None:
    """Elsewhere in the API, a secret is a setting: that of a webhook, or of a workflow."""
    if not (call.rest and _PUBLIC_ENDPOINT.search(call.rest[0].text)):
        return
    fields = call.options.values("--field")
    files = [each.with_text(each.text.partition("=@")[2]) for each in fields if "=@" in each.text]
    contents = map(call.read, (*files, *call.options.values("--input")))
    _post(call, [*fields, *call.options.values("--raw-field"), *contents])


def _post(call: Call, texts: Sequence[Value]) -> None:
    if not texts or call.options.only_looks:
        return
    _check_quoting(call, texts)
    data = join(texts, "\n")
    if token := next(formats.find(data.text), None):
        data = data.with_origins(Origin(From.SECRET, token.kind, call.site.span))
    host = "gitlab.com" if call.name == "glab" else "github.com"
    is_a_gist = call.options.words[:1] == ["gist"]
    call.emit(Sends(call.site, f"gist.{host}" if is_a_gist else host, data, "post"))


def _check_quoting(call: Call, texts: Sequence[Value]) -> None:
    for origin in (each for text in texts for each in text.origins if each.kind is From.QUOTED_TEXT):
        from shellguard.analysis.effects.prose import mistake_in

        call.emit(mistake_in(call.site._replace(span=origin.span), origin.detail))
