"""Whose results a folder holds, and what a run may replace in it."""

import json
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from stsemi.errors import InputError
from stsemi.experiment.outputs import planned_results
from stsemi.experiment.plan import Plan
from stsemi.experiment.results import FILES, FORMAT_VERSION, ResultFiles, read_result_files
from stsemi.experiment.store import FILE_NAME as STORE
from stsemi.files import check_outputs, is_as_written, write_text
from stsemi.shipped import CONFIGS

#: The files that the last run read, its config first, or "" for a dict. They are not in the
#: manifest, which must be the same wherever it is written.
SOURCES = ".read-by-stsemi"
_SHIPPED = "shipped:"


def files_read(plan: Plan) -> list[Path]:
    """The config's file if it has one, then its data files and the code of its methods."""
    start, config = (plan.path.parent, [plan.path]) if plan.path else (Path(), [])
    data = [start / entry.path for entry in plan.config.datasets if entry.path]
    code = [source.path for source in plan.snapshot.sources.values()]
    return [*config, *_with_partitions(data), *code]


def files_behind(folders: Iterable[Path]) -> list[Path]:
    """These experiments' result files, and where the files that they came from are, or may be."""
    files = []
    for folder in folders:
        files += [*(folder / name for name in (*FILES, STORE)), *_noted_sources(folder)]
        # Without SOURCES, as in a clone, it is not known where the manifest's paths start.
        starts = [Path(), *folder.absolute().parents]
        files += _with_partitions(start / name for name in _named_files(folder) for start in starts)
    return files


def claim_folder(
    folder: Path, plan: Plan, figures: Callable[[ResultFiles], list[Path]], force: bool = False
) -> list[Path]:
    """Make the folder, or raise `InputError` if the run would replace what is not its own.

    `figures` names the figures that results get. Returns the last run's figures, which the new
    results may no longer have.
    """
    manifest, sources = _own_manifest(folder), files_read(plan)
    if manifest and manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} holds results of a newer stsemi; upgrade, or use another `out`")
    if manifest and not force and (other := _other_config(folder, manifest, plan, sources)):
        raise InputError(
            f"{folder} holds the results of {other}; give this config a folder of its own with "
            + ("`name:` or " if plan.path else "")
            + "`out`, or replace them with `force=True`"
        )
    files, drawn, to_draw = [folder / name for name in FILES], [], []
    if any(folder.glob("sweep*")):  # else spare the import of matplotlib
        to_draw = figures(planned_results(folder, plan))
        with suppress(ValueError, LookupError):  # unreadable old results must not stop new ones
            drawn = figures(read_result_files(folder))
    own = [*files, *drawn]
    if not manifest or _was_run_here(folder):
        own = list(filter(is_as_written, own))
    check_outputs([*files, *to_draw], sources, force=force, own=own)
    folder.mkdir(parents=True, exist_ok=True)
    return [path for path in drawn if path in own]


def note_sources(folder: Path, plan: Plan) -> None:
    """Note the files read, relative to the results, so that a project can be moved."""
    lines, start = [] if plan.path else [""], folder.resolve()
    for path in map(Path.resolve, files_read(plan)):
        if path.parent == CONFIGS.resolve():
            lines.append(_SHIPPED + path.name)
        elif path.drive == start.drive:
            lines.append(Path(os.path.relpath(path, start)).as_posix())
        else:
            lines.append(str(path))
    write_text(folder / SOURCES, json.dumps(lines, indent=0) + "\n")


def _noted_sources(folder: Path) -> list[Path]:
    try:
        return [
            CONFIGS / line.removeprefix(_SHIPPED) if line.startswith(_SHIPPED) else folder / line
            for line in json.loads((folder / SOURCES).read_bytes())
        ]
    except (OSError, ValueError):
        return []


def _named_files(folder: Path) -> list[str]:
    with suppress(LookupError, TypeError):  # whoever reads the results reports their damage
        config = (_own_manifest(folder) or {})["config"]
        data = [entry["path"] for entry in config["datasets"] if "path" in entry]
        methods = [*config["classifiers"], *config["algorithms"]]
        code = [entry["use"].rpartition(":")[0] for entry in methods if ":" in entry["use"]]
        return [f"{config['name']}.yaml", *data, *code]
    return []


def _with_partitions(paths: Iterable[Path]) -> list[Path]:
    return [file for path in paths for file in (path, *path.glob("*.[dD][aA][tT]"))]


def _own_manifest(folder: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError):
        match manifest := json.loads((folder / "manifest.json").read_bytes()):
            case {
                "format_version": int(),
                "versions": {"stsemi": str()},
                "config": {"name": str()},
                "data": dict(),
            }:
                return manifest
    return None


def _other_config(
    folder: Path, manifest: dict[str, Any], plan: Plan, sources: list[Path]
) -> str | None:
    """Words for the config that the folder belongs to, unless that is this one, maybe edited."""
    owner = next(iter(_noted_sources(folder)), None)
    if owner and owner.is_file():
        if plan.path is None:
            return str(owner.resolve())
        # A copy of a config is the same experiment only if it reads no file beside it.
        is_copy = len(sources) == 1 and owner.read_bytes() == sources[0].read_bytes()
        return None if is_copy or owner.samefile(sources[0]) else str(owner.resolve())
    name, datasets = manifest["config"]["name"], manifest["data"]
    if name == plan.config.name and any(entry.name in datasets for entry in plan.config.datasets):
        return None
    return f"another config ({name}, on {', '.join(datasets)})"


def _was_run_here(folder: Path) -> bool:
    """Whether a file that differs from the record was edited, and did not come by a `git pull`."""
    manifest, folds, summary = (is_as_written(folder / name) for name in FILES[:3])
    return (folder / SOURCES).exists() and manifest and (folds or summary)
