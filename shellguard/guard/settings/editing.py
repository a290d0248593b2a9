"""Changing config.toml for the user, with their comments and layout kept."""

import os
from typing import Any

import tomlkit

from shellguard.files import SettingsError, read_saved, write_private
from shellguard.guard.settings import VERSION, Settings, parse_settings, settings_path


class SettingsEditor:
    """The settings as they would be. Nothing is written before `save`."""

    def __init__(self) -> None:
        self._path = settings_path()
        self._original = self._read()
        parse_settings(self._original, self._path)  # a fault of the file's is not to be blamed on the change
        self._document: Any = tomlkit.parse(self._original)
        self._document.setdefault("version", VERSION)

    @property
    def settings(self) -> Settings:
        return parse_settings(self._document.as_string(), self._path)

    def add_runner(self, name: str, table: dict[str, object]) -> None:
        self._document.setdefault("runners", tomlkit.table(is_super_table=True))[name] = table

    def remove_runner(self, name: str) -> None:
        del self._document["runners"][name]
        if self._document.get("default_runner") == name:
            del self._document["default_runner"]

    def set_default(self, name: str) -> None:
        self._document["default_runner"] = name

    def save(self) -> None:
        text = self._document.as_string()
        parse_settings(text, self._path)
        if self._read() != self._original:
            raise SettingsError(f"{self._path} was changed meanwhile, so it was left alone. Try again.")
        write_private(self._path, text.encode())

    def _read(self) -> str:
        return read_saved(self._path) if os.path.lexists(self._path) else ""
