"""Writing labels into a copy of a Parquet file. Every column keeps its type."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from stsemi.files import replacing
from stsemi.labeling.filling import Filling


def write_parquet_copy(filling: Filling, out: Path) -> None:
    """Write the Parquet file of `filling` to `out`, labeled."""
    table, places = filling.table, filling.added_places()
    with table.path.open("rb") as file:
        original = pq.ParquetFile(file)
        content = original.read()
        compression = original.metadata.row_group(0).column(0).compression
    labels, sources, confidences, guesses = filling.columns()
    values = content[filling.target]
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
