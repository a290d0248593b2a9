"""Tools that run a command on machines that they manage."""

from shellguard.analysis.effects.values import Value, join
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.registry import program

# For each: the options whose value is the command, or else the subcommand that the command follows.
_TOOLS = {
    "ansible": "-a --args",
    "gcloud": "--command",
    "az": "--scripts",
    "aws": "--command",
    "fly": "-C --command",
    "flyctl": "-C --command",
    "heroku": "run",
    "adb": "shell",
    "minikube": "ssh",
}


@program(" ".join(_TOOLS))
def run_there(call: Call) -> Value | None:
    marker = _TOOLS[call.name]
    if marker.startswith("-"):
        words = call.options(marker).values(marker)
    elif marker in call.words[:3]:
        rest = call.with_arguments(call.arguments[call.words.index(marker) + 1 :])
        words = rest.options("-a -r --app --remote", in_front=True).operands
    else:
        words = []
    if not words:
        return None
    with call.walker.scope.subshell():
        call.walker.scope.set("PWD", Value("."))
        return call.elsewhere(f"on the machines that {call.name} reaches").run_shell(join(words, " "))
