"""Spec files to one table of plain data, which loads in a fraction of the time that TOML takes.

docs/programs.md describes the format. The wheel's build runs this file alone, so it imports nothing of ours.
"""

import marshal
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Table = dict[str, Any]

_MARSHAL_FORMAT = 4  # which every Python since 3.4 reads
_TARGET_KEYS = {"named_by", "env_files", "dotenv_in"}
_LEVEL_KEYS = {
    *_TARGET_KEYS,
    *"options global_options options_first interspersed assume_values dry_run help".split(),
}
_TRAITS = {
    "single_dash",
    "abbreviations",
    "bundles",
    "double_dash",
    "guess_deletes",
    "prefixes",
    "target",
    "ecosystem",
}
_PROGRAM_KEYS = {*_LEVEL_KEYS, *_TRAITS, *"names aliases suffix common handler subcommand usage".split()}
_SUBCOMMAND_KEYS = {*_LEVEL_KEYS, "match", "only"}
_EFFECT_KEYS = {"changes", "prints_secret", "prints_credential", "runs", "shell", "handler"}
_ROW_KEYS = {*_EFFECT_KEYS, *"match unless says undo where edits secret impact named_by".split()}
_IMPACTS = ("none", "select", "change", "destroy")
_EXAMPLE_KEYS = {"only", "fires", "quiet"}
_OPTION = re.compile(r"(--?[^\s|=]+(?:\|--?[^\s|=]+)*)(|=|==|=\?|=\.\.\.)")
_NEEDS_A_VALUE = re.compile(r"(?:^|[ |!])(--?[\w-]+)(?==)")
_IN_A_BLANK = re.compile(r"\{(?:path )?(-[^}]*)\}")


class SpecError(ValueError):
    pass


def programs_in(file: Path) -> list[Table]:
    """A file holds one program, or a family of them as `[[program]]` tables."""
    try:
        table = tomllib.loads(file.read_text("utf-8"))
    except tomllib.TOMLDecodeError as error:
        raise SpecError(f"{file.name}: {error}") from None
    return table["program"] if table.keys() == {"program"} else [table]


def rows_of(program: Table, name: str) -> list[Table]:
    return [row for row in program.get("usage", ()) if name in row.get("only", [name])]


def compile_specs(folder: Path) -> bytes:
    """Each program is packed by itself, so that a check unpacks only those in its text."""
    index: Table = {"programs": {}, "aliases": {}, "suffixes": {}, "judged": [], "secret": [], "common": []}
    distinct: dict[bytes, bytes] = {}
    for file in sorted(folder.glob("*.toml")):
        for program in programs_in(file):
            try:
                _check(program)
                for name in program["names"]:
                    packed = marshal.dumps(_program(program, name), 2)  # without references, so comparable
                    _enter(index, program, name, distinct.setdefault(packed, packed))
                _enter_aliases(index, program)
            except SpecError as error:
                raise SpecError(f"{file.name}, {program.get('names', ['?'])[0]}: {error}") from None
    return marshal.dumps(index, _MARSHAL_FORMAT)


def _enter(index: Table, program: Table, name: str, packed: bytes) -> None:
    if name in index["programs"] or name in index["aliases"]:
        raise SpecError(f"{name} is described twice")
    index["programs"][name] = packed
    if "suffix" in program:
        index["suffixes"][name] = program["suffix"]
    rows = rows_of(program, name)
    spellings = [name, *(alias for alias, words in _aliases(program).items() if words[0] == name)]
    if "handler" in program or any(_EFFECT_KEYS & row.keys() for row in rows):
        index["judged"] += spellings
    if any("secret" in row for row in rows):
        index["secret"] += spellings
    index["common"] += [each for each in spellings if each in program.get("common", ())]


def _enter_aliases(index: Table, program: Table) -> None:
    for alias, words in _aliases(program).items():
        if alias in index["programs"] or alias in index["aliases"] or words[0] not in program["names"]:
            raise SpecError(f"the alias {alias} is taken, or stands for another spec's program")
        index["aliases"][alias] = words


def _aliases(program: Table) -> dict[str, list[str]]:
    return {alias: meaning.split() for alias, meaning in program.get("aliases", {}).items()}


def _check(program: Table) -> None:
    _check_keys(program, _PROGRAM_KEYS, "a program")
    if not program.get("names") or any(name != name.lower() for name in program["names"]):
        raise SpecError("`names` must list the program's names, in lower case")
    for subcommand in program.get("subcommand", ()):
        _check_keys(subcommand, _SUBCOMMAND_KEYS, "a subcommand")
    for row in program.get("usage", ()):
        _check_keys(row, _ROW_KEYS | _EXAMPLE_KEYS, "a usage")
        if ("says" in row) != (len(row.keys() & {"changes", "undo"}) == 1):
            raise SpecError(
                f"`{row.get('match', '')}` needs `says` with one of `changes` and `undo`, or none"
            )
        if "impact" in row and (row["impact"] not in _IMPACTS or "target" not in program):
            raise SpecError(f"`impact` is one of {', '.join(_IMPACTS)}, and its program needs a `target`")
    for table in (*program.get("subcommand", ()), *program.get("usage", ())):
        if strangers := set(table.get("only", ())) - set(program["names"]):
            raise SpecError(f"`only` has {min(strangers)}, which is not in `names`")


def _check_keys(table: Table, known: set[str], what: str) -> None:
    if unknown := table.keys() - known:
        raise SpecError(f"{what} has no key `{min(unknown)}`")


def _program(program: Table, name: str) -> Table:
    root: Table = {"options": {}, "global_options": {}, "subcommands": {}}
    single_dash = program.get("single_dash", False)
    _declare(root, program, single_dash)
    for subcommand in program.get("subcommand", ()):
        if name in subcommand.get("only", [name]):
            for path in subcommand.get("match", "").split(","):
                for level in _levels_at(root, path.split()):
                    _declare(level, subcommand, single_dash)
    rows, valued = rows_of(program, name), set(_valued(root))
    for row in rows:
        if undeclared := set(_values_used(row)) - valued:
            raise SpecError(f"a usage reads the value of {min(undeclared)}, so declare it with `=`")
    return {
        **{key: program[key] for key in sorted(_TRAITS & program.keys())},
        "handler": program.get("handler"),
        "root": root,
        "usages": [_row(row) for row in rows],
        "has_subcommands": any(row.get("match", "")[:1].isalpha() and "says" in row for row in rows),
    }


def _levels_at(level: Table, path: list[str]) -> Iterator[Table]:
    if not path:
        yield level
        return
    for word in path[0].split("|"):
        below = level["subcommands"].setdefault(
            word, {"options": {}, "global_options": {}, "subcommands": {}}
        )
        yield from _levels_at(below, path[1:])


def _declare(level: Table, table: Table, single_dash: bool) -> None:
    for key in ("options", "global_options"):
        for declaration in table.get(key, ()):
            if not (found := _OPTION.fullmatch(declaration)):
                raise SpecError(f"{declaration!r} is not an option such as `-n|--namespace=`")
            spellings = found[1].split("|")
            if single_dash:
                spellings = [dashes + each.lstrip("-") for each in spellings for dashes in ("-", "--")]
            level[key] |= dict.fromkeys(spellings, (tuple(spellings), found[2]))
    level |= {key: table[key] for key in sorted(_LEVEL_KEYS & table.keys()) if not key.endswith("options")}


def _valued(level: Table) -> Iterator[str]:
    yield from (name for name, (_, takes) in level["options"].items() if takes)
    for below in level["subcommands"].values():
        yield from _valued(below)


def _values_used(row: Table) -> Iterator[str]:
    yield from _NEEDS_A_VALUE.findall(row.get("match", ""))
    for key in ("says", "runs", "shell", "where", "edits"):
        for names in _IN_A_BLANK.findall(row.get(key, "")):
            yield from names.split("|")
    yield from (place.rstrip(":%,/=?") for place in row.get("secret", ()) if place.startswith("-"))


def _row(row: Table) -> Table:
    pattern: Table = {"operands": [], "required": [], "forbidden": []}
    for item in row.get("match", "").split():
        choices = item.removeprefix("!").split("|")
        is_option = choices[0].startswith("-")
        choices = choices if is_option else [choice.lower() for choice in choices]
        pattern["forbidden" if item[0] == "!" else "required" if is_option else "operands"].append(choices)
    kept = {key: row[key] for key in sorted(_ROW_KEYS & row.keys()) if key != "match"}
    return kept | pattern
