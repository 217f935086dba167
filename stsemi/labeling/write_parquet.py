"""Writing labels into a copy of a Parquet file. Every column keeps its type."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from stsemi.files import replacing
from stsemi.labeling.filling import ERASE, KEEP, Filling


def write_parquet_copy(filling: Filling, out: Path) -> None:
    """Write the Parquet file of `filling` to `out`, labeled."""
    table, places = filling.table, filling.added_places()
    with table.path.open("rb") as file:
        original = pq.ParquetFile(file)
        content = original.read()
        compression = original.metadata.row_group(0).column(0).compression
    labels, sources, confidences, guesses = zip(*filling.changes(), strict=True)
    examples = np.array(filling.example_rows())

    def copied(classes: Sequence[int], kept: Sequence[int]) -> pa.ChunkedArray:
        """Each value is that of a row of the target, and so has its type."""
        codes = np.array(classes)
        rows = np.where(codes == KEEP, kept, examples[codes.clip(0)])
        return content[filling.target].take(pa.array(rows, mask=codes == ERASE))

    row_with = {cell: row for row, cell in enumerate(table.columns[filling.target].tolist())}
    earlier = table.columns[places[2] if places[2] < len(table.header) else filling.target]
    columns = {
        filling.target: copied(labels, range(len(labels))),
        places[0]: pa.array([source or None for source in sources], pa.string()),
        places[1]: pa.array([float(cell) if cell else None for cell in confidences], pa.float64()),
        places[2]: copied(guesses, [row_with.get(cell, row) for row, cell in enumerate(earlier)]),
    }
    for name in filling.new_columns().values():
        content = content.append_column(name, pa.nulls(len(content)))
    for place, column in columns.items():
        field = content.field(place).with_type(column.type).with_nullable(True)
        content = content.set_column(place, field, column)
    with replacing(out) as scratch:
        pq.write_table(content, scratch, compression=compression.replace("UNCOMPRESSED", "NONE"))
