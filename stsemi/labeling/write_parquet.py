"""Writing labels into a copy of a Parquet file. Every column keeps its type."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from stsemi.files import replacing
from stsemi.labeling.cell_values import as_numbers
from stsemi.labeling.filling import Filling


def write_parquet_copy(filling: Filling, out: Path) -> None:
    """Write the Parquet file of `filling` to `out`, labeled."""
    table, places = filling.table, filling.added_places()
    with table.path.open("rb") as file:
        original = pq.ParquetFile(file)
        content = original.read()
        compression = original.metadata.row_group(0).column(0).compression
    labels, sources, confidences, guesses = filling.columns()
    own = None if filling.is_target_new else content[filling.target]
    values = _with_borrowed(filling, own) if own is None or filling.borrowed else own
    columns = {
        filling.target: values.take(pa.array(labels, mask=labels < 0)),
        places[0]: pa.array(sources, pa.string()),
        places[1]: pa.array(confidences, pa.float64()),
        places[2]: values.take(pa.array(guesses, mask=guesses < 0)),
    }
    for name in filling.new_columns().values():
        content = content.append_column(name, pa.nulls(len(content)))
    for place, column in columns.items():
        field = content.field(place).with_type(column.type).with_nullable(True)
        content = content.set_column(place, field, column)
    with replacing(out) as scratch:
        pq.write_table(content, scratch, compression=compression.replace("UNCOMPRESSED", "NONE"))


def _with_borrowed(filling: Filling, own: Any) -> Any:
    """The filling's `cells`, in the type of the file's `own` target if they all fit that."""
    cells = filling.cells().tolist()
    texts = pa.array([cell or None for cell in cells], pa.string())
    if own is not None:
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return texts.cast(own.type)
    values = set(cells) - {""}
    numbers = as_numbers(list(values), None)
    return pa.array(map(numbers.get, cells)) if numbers.keys() == values else texts
