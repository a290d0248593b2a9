"""Runs something with its input and output led where its redirections say."""

from collections.abc import Callable, Sequence

from shellguard.effects.files import STANDARD_OUTPUT
from shellguard.effects.frame import Frame
from shellguard.effects.values import EMPTY, Value, join, unknown
from shellguard.effects.vocabulary import Deletes
from shellguard.lazy import TYPE_CHECKING
from shellguard.syntax.tree import HereDocument, Redirect

if TYPE_CHECKING:
    from shellguard.effects.walker import Walker

_STDOUT = STANDARD_OUTPUT[0]


def redirected(
    walker: "Walker",
    redirects: Sequence[Redirect],
    frame: Frame,
    action: Callable[[Frame], Value],
    *,
    lasting: bool = False,
    arrows: Sequence[Redirect] = (),
) -> Value:
    """`lasting` redirections, as `exec` makes them, hold for the commands that follow."""
    descriptors = {"1": _STDOUT}
    outputs: dict[str, Redirect] = {}
    for redirect in redirects:
        number = (redirect.descriptor or ("0" if redirect.operator[0] == "<" else "1")).strip("{}")
        if isinstance(redirect.target, HereDocument):
            descriptors[number] = walker.files.pipe(walker.expander.value(redirect.target.body, frame))
        elif redirect.operator == "<<<":
            text = join([walker.expander.value(redirect.target, frame), Value("\n")])
            descriptors[number] = walker.files.pipe(text)
        else:
            for target in walker.expander.fields([redirect.target], frame):
                if redirect.operator.endswith("&") and (target.text.isdecimal() or target.text == "-"):
                    descriptors[number] = descriptors.get(target.text) or _opened_before(walker, target.text)
                    continue
                descriptors[number] = walker.files.path(target)
                if ">" in redirect.operator:
                    outputs[descriptors[number]] = redirect

    if "0" in descriptors:
        frame = frame._replace(stdin=walker.files.read(descriptors["0"], frame))
        if lasting:  # the shell itself now takes its commands from there
            walker.run_code(frame.stdin, frame._replace(stdin=EMPTY))
    with walker.scope.temporarily([] if lasting else [f"&{number}" for number in descriptors]):
        for number, path in descriptors.items():
            walker.scope.set(f"&{number}", Value(path))
        output = action(frame)

    for path, redirect in outputs.items():
        content = output if path == descriptors["1"] else unknown()
        append = redirect.operator.endswith(">>") or redirect.operator == "<>"
        if path.endswith("/*") and not append:  # in a loop over them, each is written over
            walker.emit(Deletes(frame.site, path, recursive=False))
        walker.files.write(path, content, frame, append=append, by_arrow=redirect in arrows)
    if descriptors["1"] not in outputs:
        walker.files.write(descriptors["1"], output, frame, append=True)
    # zsh writes to the pipe as well as to the file.
    goes_on = descriptors["1"] in STANDARD_OUTPUT or (frame.dialect.shell == "zsh" and frame.forked)
    return output if goes_on else EMPTY


def _opened_before(walker: "Walker", number: str) -> str:
    opened = walker.scope.items(f"&{number}")
    return opened[0].text if opened else "/dev/null"
