"""Programs that encrypt or sign. What comes out is as secret as what went in."""

from shellguard.analysis.effects.values import Value, unknown
from shellguard.analysis.programs.call import Call


def encrypt(call: Call) -> Value:
    return call.output(call.options.value("-o --output"), unknown(call.input(call.options.operands)))
