"""Puts the compiled program specs into the wheel, whose folder may be read-only once it is installed."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PROGRAMS = "shellguard/analysis/programs"


class CompileSpecs(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        programs, compiled = Path(self.root, PROGRAMS), Path(self._scratch.name, "compiled.marshal")
        compiled.write_bytes(
            runpy.run_path(str(programs / "compiler.py"))["compile_specs"](programs / "specs")
        )
        build_data["force_include"][str(compiled)] = f"{PROGRAMS}/specs/compiled.marshal"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
