"""How large a table may be. Each reader checks before it unpacks anything."""

from pathlib import Path

from stsemi.errors import InputError

MOST_BYTES = 2 * 10**9
MOST_CELLS = 10**8


def check_size(path: Path, *, size: int = 0, cells: int = 0) -> None:
    """Refuse a file that unpacks to `size` bytes, or holds `cells` cells, if that is too much."""
    if size > MOST_BYTES or cells > MOST_CELLS:
        limit = (
            f"{MOST_BYTES / 1e9:g} GB, unpacked" if size > MOST_BYTES else f"{MOST_CELLS:,} cells"
        )
        raise InputError(f"{path}: this is over the limit of {limit}; save fewer rows or columns")
