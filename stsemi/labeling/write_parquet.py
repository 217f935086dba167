"""Writing labels into a copy of a Parquet file. Every column keeps its type."""

import json
from contextlib import suppress
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from stsemi.data.read.categories import category_key
from stsemi.data.read.parquet import parquet_parts, read_arrow
from stsemi.labeling.cell_values import as_numbers
from stsemi.labeling.filling import BLANK, Filling

_CODECS = ("SNAPPY", "GZIP", "BROTLI", "LZ4", "ZSTD")
#: Spark and Avro trust these copies of the schema, which would hide the added columns from them.
_SCHEMA_COPIES = (b"org.apache.spark.sql.parquet.row.metadata", b"parquet.avro.schema")


def write_parquet_copy(filling: Filling, stream: IO[bytes]) -> None:
    """Write the Parquet file, or folder of parts, of `filling` to `stream`, labeled."""
    content = read_arrow(filling.table.path, exact=True)
    own = None if filling.is_target_new else content[filling.target]
    for name in filling.new_names.values():
        content = content.append_column(name, pa.nulls(len(content)))
    retyped = set()
    for position, column in zip(filling.positions, written_arrays(filling, own), strict=True):
        field = content.field(position)
        if field.type != column.type:
            retyped.add(field.name)
        content = content.set_column(
            position, field.with_type(column.type).with_nullable(True), column
        )
    metadata = _updated_metadata(content.schema.metadata or {}, retyped)
    pq.write_table(content.replace_schema_metadata(metadata), stream, compression=_codec(filling))


def written_arrays(filling: Filling, own: Any) -> list[Any]:
    """The filling's `written` columns as Arrow arrays. `own` is the target, if it has a type."""
    labels, sources, confidences, guesses = filling.written
    classes = _class_values(filling, own)
    # Arrow has no `take` for string views.
    plain = classes.cast(pa.large_string()) if pa.types.is_string_view(classes.type) else classes
    labels, guesses = (
        plain.take(pa.array(rows, mask=rows == BLANK)).cast(classes.type)
        for rows in (labels, guesses)
    )
    return [labels, text_array(sources.tolist()), pa.array(confidences, from_pandas=True), guesses]


def text_array(cells: list[str]) -> Any:
    """Cells as Arrow strings, with null for an empty one."""
    return pa.array([cell or None for cell in cells], pa.string())


def _class_values(filling: Filling, own: Any) -> Any:
    """The filling's `cells`, in the type of the file's `own` target if all classes fit that."""
    if own is not None and filling.examples:
        if max(filling.examples) < len(own):
            return own
        with suppress(pa.ArrowException):
            borrowed = text_array(list(filling.borrowed)).cast(own.type)
            texts = borrowed.cast(pa.string()).to_pylist()
            pairs = zip(texts, filling.borrowed, strict=True)
            if all(category_key(a.lower()) == category_key(b.lower()) for a, b in pairs):
                return pa.chunked_array([*own.chunks, borrowed])
    cells = filling.cells.tolist()
    values = set(cells) - {""}
    numbers = as_numbers(list(values), None)
    # Beside the classes 1 and 2, "none" is a third class and not a missing number.
    is_numeric = numbers and numbers.keys() >= set(filling.examples.values())
    return pa.array(map(numbers.get, cells)) if is_numeric else text_array(cells)


def _codec(filling: Filling) -> str:
    """The input's compression, or Snappy for one that pyarrow does not write."""
    about = next(m for m in map(pq.read_metadata, parquet_parts(filling.table.path)) if m.num_rows)
    codec = about.row_group(0).column(0).compression
    return "NONE" if codec == "UNCOMPRESSED" else codec if codec in _CODECS else "SNAPPY"


def _updated_metadata(metadata: dict[bytes, bytes], retyped: set[str]) -> dict[bytes, bytes]:
    """The file's metadata without what the new columns have made untrue."""
    metadata = {key: value for key, value in metadata.items() if key not in _SCHEMA_COPIES}
    if b"pandas" in metadata:
        about = json.loads(metadata[b"pandas"])
        about["columns"] = [c for c in about["columns"] if c.get("field_name") not in retyped]
        # pandas would convert the added names to the type of the others, such as int.
        if [level["pandas_type"] for level in about.get("column_indexes", [])] != ["unicode"]:
            about["column_indexes"] = []
        metadata[b"pandas"] = json.dumps(about).encode()
    return metadata
