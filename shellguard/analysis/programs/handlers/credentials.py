"""Programs that print secrets."""

from shellguard.analysis.effects.values import From, Value, join, unknown
from shellguard.analysis.programs.call import Call


def printenv(call: Call) -> Value:
    names = call.old_options().words
    if not names:
        return call.produces(From.SECRET, "your environment variables")
    return join([item for name in names for item in call.walker.parameters.variable(name, call.frame)], "\n")


def encrypt(call: Call) -> Value:
    options = call.old_options("-o --output -r --recipient --keyring --passphrase -i --keyserver")
    return call.output(options.value("-o --output"), unknown(call.input(options.operands)))
