"""A project's differences as the observer's tree, from which the report's folded events are made."""

import os
import stat
import zlib
from collections.abc import Iterable

from ..observe.changes import DEEPEST, LONGEST_PATH, Entry, Node
from .baseline import State, folders_above, join
from .compare import Difference


class _Packed(Entry):
    """Its content is compressed."""

    __slots__ = ()

    def read(self, most: int) -> bytes | None:
        return zlib.decompress(self.content) if self.content and self.status.st_size <= most else None


def as_tree(
    path: str, own: Difference, differences: Iterable[Difference], below: int | None, top: int | None
) -> Node:
    """`own` is of the folder at the box's `path`. Old files are read from `below`, and new from `top`."""
    on_the_way = _entry(State(stat.S_IFDIR), None, "")
    before, after = _entry(own.before, None, ""), _entry(own.after, None, "")
    nodes = {"": Node(path, before, after, own.before != own.after)}

    def reach(inner: str) -> Node:
        if inner not in nodes:
            nodes[inner] = Node(join(path, inner), on_the_way, on_the_way, changed=False)
            reach(inner.rpartition("/")[0]).children.append(nodes[inner])
        return nodes[inner]

    for each in differences:
        if _can_be_named(each.path):
            node = reach(each.path)
            node.before, node.after = (
                _entry(each.before, below, each.path),
                _entry(each.after, top, each.path),
            )
            node.changed = True
        else:
            reach(next(filter(_can_be_named, folders_above(each.path[: LONGEST_PATH + 1])))).unnamed += 1
    return nodes[""]


def _can_be_named(path: str) -> bool:
    return len(path) <= LONGEST_PATH and path.count("/") < DEEPEST


def _entry(state: State | None, top: int | None, path: str) -> Entry | None:
    if state is None:
        return None
    status = os.stat_result((state.mode, 0, 0, 0, 0, 0, state.size, 0, 0, 0))
    if state.text:
        return _Packed(status, content=state.text)
    return Entry(status, state.target, location=None if top is None else (top, path))
