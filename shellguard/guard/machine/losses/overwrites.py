"""What a redirection or an output file would write over."""

import os
from functools import partial

from shellguard.analysis.effects.values import HOLE, Value
from shellguard.analysis.effects.vocabulary import Runs, Writes
from shellguard.guard.machine.losses import worth
from shellguard.guard.machine.losses.disk import opened
from shellguard.guard.machine.losses.evidence import Evidence, Item
from shellguard.guard.machine.losses.layout import Saving
from shellguard.guard.machine.losses.look import Look


def weigh_write(look: Look, effect: Writes, runs: Runs | None, evidence: Evidence) -> None:
    if runs and runs.program == "sponge" and effect.path in look.read:
        return  # an edit in place
    content, layout = effect.content, look.layout
    original = content.file if content.text == f"{HOLE}\n" and content.file != effect.path else None
    is_wild = look.is_wild(effect.path, effect.site)
    for path in map(os.path.realpath, look.paths(effect.path, effect.site)):
        real = layout.real(path)
        if real and os.path.isfile(real) and not _holds(real, content):
            look.take([path], evidence, partial(_is_output, content=content, is_wild=is_wild))
        layout.written.add(path)
        if original:  # `cat a > b` is a copy
            step = Saving(effect.site, may_fail=not layout.is_folder(os.path.dirname(path)))
            layout.copy(look.located(original, follows=True), path, step)


def _is_output(item: Item, content: Value, is_wild: bool) -> bool:
    """What a program prints is output as a rule. Text of the paste's own can land on anything."""
    name = os.path.basename(item.path)
    is_by_hand, is_pasted = worth.is_written_by_hand(name), content.known is not None
    if item.is_precious or (item.standing == "changed" and (is_by_hand or is_pasted)):
        return False
    is_emptied = is_pasted and not content.text.strip()
    return not (is_emptied and (is_by_hand or is_wild or worth.is_a_data_set(name)))


def _holds(path: str, content: Value) -> bool:
    if content.known is None or os.path.getsize(path) != len(wanted := content.text.encode(errors="replace")):
        return False
    with opened(path) as file:
        return file.read(len(wanted)) == wanted
