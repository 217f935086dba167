"""Puts the league's results into the wheel, compressed. Git keeps them only as plain files."""

import lzma
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SHIPPED = "stsemi/_shipped/results/league"


class LeagueHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict) -> None:
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":  # a checkout reads results/league itself
            return
        league, included = Path(self.root, "results", "league"), build_data["force_include"]
        included[str(league / "manifest.json")] = f"{SHIPPED}/manifest.json"
        for name in ("folds.csv", "pseudo_labels.csv"):
            compressed = Path(self.scratch.name, f"{name}.xz")
            compressed.write_bytes(lzma.compress((league / name).read_bytes()))
            included[str(compressed)] = f"{SHIPPED}/{compressed.name}"

    def finalize(self, version: str, build_data: dict, artifact_path: str) -> None:
        self.scratch.cleanup()
