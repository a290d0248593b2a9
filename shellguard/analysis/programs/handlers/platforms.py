"""Programs that a script asks which machine it is on. Only the place's own scripts get an answer."""

from shellguard.analysis.effects.values import Value, without_markers
from shellguard.analysis.programs.call import Call

_LONG_OPTIONS = {"--kernel-name": "-s", "--kernel-release": "-r", "--machine": "-m"}


def uname(call: Call) -> Value | None:
    machine = call.walker.local.place.machine
    if not (call.name == "uname" and machine and call.is_in_place and call.site.inside):
        return None
    words = call.words
    letters = "".join(_LONG_OPTIONS.get(word, word).removeprefix("-") for word in words) or "s"
    answers = {"s": machine.system, "r": machine.release, "m": machine.processor}
    if letters == "o" and machine.system == "Linux" and "android" not in machine.release.lower():
        answers["o"] = "GNU/Linux"
    if not set(letters) <= answers.keys() or not all(word.startswith("-") for word in words):
        return None
    return Value(
        without_markers(" ".join(text for letter, text in answers.items() if letter in letters)) + "\n"
    )


def user(call: Call) -> Value | None:
    user_id = call.walker.local.user_id(call.frame) if call.site.inside else None
    if call.name == "id" and call.words == ["-u"] and user_id is not None:
        return Value(f"{user_id}\n")
    asks_the_name = call.name == "whoami" or (
        call.name == "id" and sorted("".join(call.words).replace("-", "")) == ["n", "u"]
    )
    return Value("root\n") if asks_the_name and user_id == 0 else None
