"""Whose results a folder holds, and what a run may replace in it."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from stsemi.errors import InputError
from stsemi.experiment.outputs import planned_results
from stsemi.experiment.plan import Plan
from stsemi.experiment.results import FILES, FORMAT_VERSION, ResultFiles, read_result_files
from stsemi.experiment.store import FILE_NAME as STORE
from stsemi.files import check_outputs, name_from, path_from, write_text, writers

#: The files that the last run read, its config first, or "" for a dict. They are not in the
#: manifest, which must be the same wherever it is written.
SOURCES = ".read-by-stsemi"


def files_read(plan: Plan) -> list[Path]:
    """The config's file if it has one, then its data files and the code of its methods."""
    data = [_start(plan) / entry.path for entry in plan.config.datasets if entry.path]
    partitions = [file for path in data for file in path.glob("*.[dD][aA][tT]")]
    code = [source.path for source in plan.snapshot.sources.values()]
    return [*filter(None, [plan.path]), *data, *partitions, *code]


def files_behind(folders: Iterable[Path]) -> list[Path]:
    """These experiments' result files, and the files that their runs are noted to have read."""
    names = (*FILES, STORE)
    return [file for f in folders for file in (*map(f.joinpath, names), *_noted_sources(f))]


def claim_folder(
    folder: Path, plan: Plan, figures: Callable[[ResultFiles], list[Path]], force: bool = False
) -> list[Path]:
    """Make the folder, or raise `InputError` if the run would replace what is not its own.

    `figures` names the figures that results get. Returns the last run's figures, which the new
    results may no longer have.
    """
    manifest = _own_manifest(folder)
    if manifest and manifest["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder} holds results of a newer stsemi; upgrade, or use another `out`")
    if manifest and not force and (other := _other_config(folder, manifest, plan)):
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
        own = [path for path in own if "run" in writers(path)]
    check_outputs([*files, *to_draw], files_read(plan), writer="run", force=force, own=own)
    folder.mkdir(parents=True, exist_ok=True)
    return [path for path in drawn if path in own]


def note_sources(folder: Path, plan: Plan) -> None:
    lines = [] if plan.path else [""]
    lines += [name_from(folder, path) for path in files_read(plan)]
    write_text(folder / SOURCES, json.dumps(lines, indent=0) + "\n")


def _noted_sources(folder: Path) -> list[Path]:
    with suppress(OSError, ValueError):
        lines = json.loads((folder / SOURCES).read_bytes())
        if isinstance(lines, list) and all(isinstance(line, str) for line in lines):
            return [path_from(folder, line).resolve() for line in lines]
    return []


def _start(plan: Plan) -> Path:
    return plan.path.parent if plan.path else Path()


def _own_manifest(folder: Path) -> dict[str, Any] | None:
    with suppress(OSError, ValueError):
        match manifest := json.loads((folder / "manifest.json").read_bytes()):
            case {
                "format_version": int(),
                "versions": {"stsemi": str()},
                "config": {"name": str()},
                "data": dict(data),
            } if all(isinstance(entry, dict) for entry in data.values()):
                return manifest
    return None


def _other_config(folder: Path, manifest: dict[str, Any], plan: Plan) -> str | None:
    """Words for the config that the folder belongs to, unless that is this one, maybe edited."""
    noted = _noted_sources(folder)
    if noted and (owner := noted[0]).is_file():
        if plan.path is None:
            return str(owner)
        # A copy of a config is the same experiment only if it reads no file beside it.
        is_copy = len(files_read(plan)) == 1 and owner.read_bytes() == plan.path.read_bytes()
        return None if is_copy or owner.samefile(plan.path) else str(owner)
    name, data = manifest["config"]["name"], manifest["data"]
    if name == plan.config.name and _has_same_data(folder, data, plan, noted):
        return None
    return f"another config ({name}, on {', '.join(data)})"


def _has_same_data(folder: Path, then: dict[str, Any], plan: Plan, noted: list[Path]) -> bool:
    """Whether data sets are shared, and each file among them is unchanged, or edited in place."""
    now, start = planned_results(folder, plan).manifest["data"], _start(plan).resolve()
    shared = [entry for entry in plan.config.datasets if entry.name in then]
    changed = {
        (start / entry.path).resolve()
        for entry in shared
        if entry.path and now[entry.name]["sha256"] != then[entry.name].get("sha256")
    }
    # Without a note, as in a clone, results are taken to be those of the config above them.
    is_above = not noted and folder.resolve().is_relative_to(start)
    return bool(shared) and (is_above or changed <= set(noted))


def _was_run_here(folder: Path) -> bool:
    """Whether a file that differs from the record was edited, and did not come by a `git pull`."""
    manifest, folds, summary = ("run" in writers(folder / name) for name in FILES[:3])
    return (folder / SOURCES).exists() and manifest and (folds or summary)
