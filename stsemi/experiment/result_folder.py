"""Which config a result folder belongs to, and which of its files a run may replace.

The manifest's "checksums" decide both, so a copy or a clone is protected like the original:

- "config": of the config file's location;
- "inputs": of the config, data and method files, each with its name;
- "outputs": of the files that the run wrote;
- "manifest": of all the rest of the manifest;
- "replaced": of the files that a run is replacing, and only until it has finished.

The same config file may be edited and run again. In a clone, or a copy without the record of
written files, it must keep one of its data sets. So must a dict that is run from the same working
folder. A config from another place may use the folder if it computes all its results again.

`report`, `friedman` and `verdicts` never replace a file with the content or name of an input. A
folder of an older release has no checksums until its config is run again. Until then, they replace
no config, no Python file and no file of the same type as the data.
"""

import glob
import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path, PurePath
from typing import Any

from stsemi.errors import InputError
from stsemi.experiment.config import sweep_values
from stsemi.experiment.plan import Plan
from stsemi.experiment.result_files import FILES, FORMAT_VERSION, MANIFEST, Manifest, ResultFiles
from stsemi.experiment.store import FILE_NAME as STORE
from stsemi.experiment.write_results import manifest_text, planned_results
from stsemi.files import (
    CONFIGS,
    InputFile,
    RecordedInput,
    Writer,
    check_outputs,
    checksum,
    files_of,
    limit_permissions,
    path_checksum,
    replacing,
    write_text,
    writers,
)

Content = dict[str, Any]
#: Where a release before the checksums listed the files that a run read, its config first.
_OLD_INPUT_LIST = ".read-by-stsemi"
_SECTIONS = ("datasets", "classifiers", "algorithms")


def files_read(plan: Plan) -> list[Path]:
    """The config's file if it has one, then those it extends, its data and its methods' code."""
    start = plan.path.parent if plan.path else Path()
    data = [start / path for entry in plan.config.datasets for path in entry.paths]
    code = [source.path for _, source in sorted(plan.snapshot.sources.items())]
    paths = (plan.path, *plan.extended, *data, *code)
    return [file for path in paths if path for file in files_of(path)]


def protected_files(folders: Iterable[Path]) -> list[InputFile]:
    """These experiments' result files, and the files that their runs read."""
    files: list[InputFile] = []
    for folder in folders:
        files += [folder / name for name in (*FILES, STORE)]
        files += _recorded_inputs(_read_manifest(folder))
    return files


class ResultFolder:
    """The folder of one run. `figures` names the figures that results get."""

    def __init__(
        self, path: Path, plan: Plan, figures: Callable[[ResultFiles], list[Path]], force: bool
    ):
        self._path, self._plan, self._figures, self._force = path, plan, figures, force
        self._planned = planned_results(path, plan)
        self._inputs = files_read(plan)
        self._input_checksums = [{"name": p.name, "sha256": checksum(p)} for p in self._inputs]
        self._location = _config_location(plan.path or Path("<dict>"), path)

    def claim(self) -> None:
        """Make the folder, or raise `InputError` if the run would replace what is not its own."""
        names = list(FILES)
        if _figure_files(self._path):  # otherwise avoid the slow import of matplotlib
            names += [path.name for path in self._figures(self._planned)]
        writer = self._check(_read_manifest(self._path), names)
        self._path.mkdir(parents=True, exist_ok=True)
        limit_permissions(self._path / STORE, writer)

    def publish(self, staged: Path) -> list[Path]:
        """Replace the results with the files in the folder `staged`, and add their checksums.

        An unedited file that the run no longer writes, such as rounds.csv or a sweep's figure, is
        removed.

        Returns the backups that were made of files that an older stsemi left without a checksum.
        """
        folder, old = self._path, _read_manifest(self._path)
        new = {p.name: checksum(p) for p in sorted(staged.glob("[!.]*")) if p.name != MANIFEST}
        writer = self._check(old, [MANIFEST, *new])  # the folder may have changed during the fits
        present = {p.name: checksum(p) for p in _result_files(folder, new)}
        unchanged = [name for name in present if _is_unchanged(folder / name, old)]
        outdated = [name for name in unchanged if name not in new]
        backups = [
            _back_up(folder / name, writer)
            for name in new
            if present.get(name, new[name]) != new[name] and not (self._force or name in unchanged)
        ]

        manifest = json.loads((staged / MANIFEST).read_bytes())
        location = path_checksum(self._location)
        checksums = {"config": location, "inputs": self._input_checksums, "outputs": new}
        # No file is renamed until all are written, so a full disk leaves the old results whole.
        with ExitStack() as stack:
            final = stack.enter_context(replacing(folder / MANIFEST, writer))
            final.write_bytes(_with_checksums(manifest, checksums).encode())
            for name in new:
                scratch = stack.enter_context(replacing(folder / name, writer))
                shutil.copyfile(staged / name, scratch)
            # After a kill between two renames, this manifest knows both the old and the new files.
            replaced = {name: present[name] for name in present if name in (*new, *outdated)}
            interim = _with_checksums(manifest, checksums | {"replaced": replaced})
            write_text(folder / MANIFEST, interim, writer)
            for name in (*outdated, _OLD_INPUT_LIST):
                (folder / name).unlink(missing_ok=True)
        return backups

    def _check(self, old: Content, names: list[str]) -> Writer:
        folder = self._path
        if old and old["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} holds results of a newer stsemi; upgrade, or use another `out`"
            )
        if old and not (self._force or self._is_same_config(old) or self._recomputes_all(old)):
            keys = "`name:` or `out`" if self._plan.path else "`out`"
            raise InputError(
                f"{folder} holds the results of another config ({old['config']['name']}, on "
                f"{', '.join(old['data'])}); give this config a folder of its own with {keys}, "
                "or replace them with `force=True`"
            )
        paths = [folder / name for name in names]
        # Where nothing can tell whether a file was edited, `publish` keeps a backup of it.
        has_no_checksums = old and "checksums" not in old and not writers(folder / MANIFEST)
        own = [path for path in paths if has_no_checksums or _is_unchanged(path, old)]
        earlier = [RecordedInput("", file.sha256) for file in _recorded_inputs(old)]
        inputs: list[InputFile] = [*self._inputs, *earlier]
        return check_outputs(paths, inputs, writer="run", force=self._force, own=own)

    def _is_same_config(self, old: Content) -> bool:
        """Whether the results came from this config file, which may have been edited since."""
        config, folder = self._plan.path, self._path.resolve()
        if "checksums" not in old:
            return config is not None and _config_in_old_list(folder) == config.resolve()
        if old["checksums"]["config"] != path_checksum(self._location):
            return False
        shares_data = bool(old["data"].keys() & self._planned.manifest["data"].keys())
        if config is None:  # all dicts of a working folder have the same location
            return shares_data
        if not (shares_data or writers(folder / MANIFEST)):  # it may be from another project
            return False
        # The location is relative, so the unedited config may also be found from another folder.
        others = [root / self._location for root in (folder, *folder.parents, CONFIGS.parent)]
        old_checksums = [file["sha256"] for file in old["checksums"]["inputs"][:1]]
        return not any(
            other.is_file() and not other.samefile(config) and checksum(other) in old_checksums
            for other in others
        ) or (len(self._inputs) == 1 and checksum(config) in old_checksums)

    def _recomputes_all(self, old: Content) -> bool:
        """Whether this config, wherever it is now, computes all the old results again."""
        new, config = self._planned.manifest, self._plan.path
        if "checksums" in old:
            old_checksums = [file["sha256"] for file in old["checksums"]["inputs"]]
            new_checksums = [file["sha256"] for file in self._input_checksums]
            if config and old_checksums == new_checksums:
                return new["config"]["repeats"] >= old["config"]["repeats"]
            code = [f for f in old["checksums"]["inputs"] if f["name"].endswith(".py")]
            if any(file["sha256"] not in new_checksums for file in code):
                return False
        if not _extends(json.loads(manifest_text(new))["config"], old["config"]):
            return False
        # An older stsemi may have read the same file to other values.
        start = (config.parent if config else Path()).resolve()
        if "checksums" not in old and self._path.resolve().is_relative_to(start):
            return True
        return all(
            new["data"][entry.name]["sha256"] == old["data"][entry.name]["sha256"]
            for entry in self._plan.config.datasets
            if entry.is_user_data and entry.name in old["data"]
        )


def _config_location(config: Path, folder: Path) -> Path:
    """The config's path from the nearest folder that also holds the results.

    It stays the same when the project is moved or cloned, and for any `out` within the project.
    """
    config, folder = config.resolve(), folder.resolve()
    if config.parent == CONFIGS.resolve():
        return Path(CONFIGS.name, config.name)
    return next((config.relative_to(a) for a in config.parents if folder.is_relative_to(a)), config)


def _extends(new: dict[str, Any], old: dict[str, Any]) -> bool:
    """Whether a resolved config has all of another's entries, repeats and sweep values."""

    def includes(key: str, value: Any) -> bool:
        if key in _SECTIONS:
            return all(any(_settings(e) == _settings(entry) for e in new[key]) for entry in value)
        if key in ("repeats", "trace"):
            return new[key] >= value
        if key == "duplicates" and new[key] == "auto":
            return value != "together"
        return all(point in sweep_values(new.get(key)) for point in sweep_values(value))

    ignored = ("title", "blocks", "timeout")
    return all(includes(key, value) for key, value in old.items() if key not in ignored)


def _settings(entry: dict[str, Any]) -> dict[str, Any]:
    """The keys of a config's entry that decide its results. Its data is compared by checksum."""
    ignored = ("display", "latex", "path")
    return {key: value for key, value in entry.items() if value is not None and key not in ignored}


def _read_manifest(folder: Path) -> Content:
    """The folder's manifest, or {} if it has none that stsemi wrote."""
    with suppress(OSError, ValueError):
        match content := json.loads((folder / MANIFEST).read_bytes()):
            case {"format_version": int(n), "versions": {"stsemi": str()}} if n > FORMAT_VERSION:
                return {"format_version": n}
        if Manifest.model_validate(content).checksums is None:
            content.pop("checksums", None)
        return content  # without added defaults, as its checksum covers it
    return {}


def _recorded_inputs(manifest: Content) -> list[RecordedInput]:
    if "checksums" in manifest:
        inputs = manifest["checksums"]["inputs"]
        return [RecordedInput(glob.escape(file["name"]), file["sha256"]) for file in inputs]
    # Without checksums, any file of the same type may be the config, the data or a method.
    patterns = {"*.yaml", "*.yml", "*.py"}
    for entry in manifest.get("config", {}).get("datasets", ()):
        if (path := PurePath(str(entry.get("path", "")))).name:
            own = {f"*{path.suffix}"} if path.suffix else {path.name, "*.dat", "*.parquet"}
            patterns |= own
    return [RecordedInput(pattern) for pattern in sorted(patterns)]


def _with_checksums(manifest: Content, checksums: dict[str, Any]) -> str:
    """The text of the manifest, with these checksums and one of all its content."""
    content = json.dumps(manifest | {"checksums": checksums}, sort_keys=True)
    own = {"manifest": hashlib.sha256(content.encode()).hexdigest()}
    return manifest_text(manifest | {"checksums": checksums | own})


def _figure_files(folder: Path) -> list[Path]:
    return [*folder.glob("sweep*"), *folder.glob("heat*")]


def _result_files(folder: Path, names: Iterable[str]) -> list[Path]:
    """The existing files, other than the manifest, that this run or an earlier one may write."""
    paths = {*map(folder.joinpath, (*FILES, *names)), *_figure_files(folder)}
    return sorted(path for path in paths if path.is_file() and path.name != MANIFEST)


def _is_unchanged(path: Path, manifest: Content) -> bool:
    """Whether a run wrote this file as it is now."""
    if not path.is_file():
        return False
    if "checksums" in manifest:
        checksums = {
            key: value for key, value in manifest["checksums"].items() if key != "manifest"
        }
        if path.name == MANIFEST:
            return _with_checksums(manifest, checksums) == manifest_text(manifest)
        known = [checksums.get(key, {}).get(path.name) for key in ("outputs", "replaced")]
        if checksum(path) in known:
            return True
    # An earlier release recorded "stsemi" as the writer of a run's first figures.
    return bool({"run", "stsemi"} & set(writers(path)))


def _back_up(path: Path, writer: Writer) -> Path:
    names = (f"{path.name}.bak{number if number > 1 else ''}" for number in count(1))
    backup = next(p for p in map(path.with_name, names) if not os.path.lexists(p))
    with replacing(backup, Writer("backup", (*writer.inputs, path))) as scratch:
        shutil.copyfile(path, scratch)
    return backup


def _config_in_old_list(folder: Path) -> Path | None:
    with suppress(OSError, ValueError):
        match json.loads((folder / _OLD_INPUT_LIST).read_bytes()):
            case [str(name), *_] if name.startswith("shipped:"):
                return (CONFIGS / name.removeprefix("shipped:")).resolve()
            case [str(name), *_]:
                return (folder / name).resolve()
    return None
