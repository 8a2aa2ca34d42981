"""The tracks table as Parquet. Apart from the other formats because pyarrow is slow to import."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cagewatch.formats.midlines import MIDLINE_COLUMNS

TYPES = {
    "frame": "int64",
    "animal": "int32",
    "disturbed": "int64",
    "arena": "string",
    "state": "string",
    "video": "string",
    **dict.fromkeys(MIDLINE_COLUMNS, "string"),
}
ROW_GROUP = 100_000
WORM_ROW_GROUP = 10_000  # Their rows are ten times as long.


@contextmanager
def writing_parquet(path: Path, columns: Sequence[str]) -> Iterator[Callable[[list[list[Any]]], None]]:
    schema = pa.schema([(name, TYPES.get(name, "float64")) for name in columns])
    waiting: list[list[Any]] = []

    group = WORM_ROW_GROUP if MIDLINE_COLUMNS[0] in columns else ROW_GROUP

    def write(rows: list[list[Any]], at_least: int = group) -> None:
        waiting.extend(rows)
        if len(waiting) >= at_least:
            writer.write_table(pa.table(list(map(list, zip(*waiting, strict=True))), schema=schema))
            waiting.clear()

    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        yield write
        write([], at_least=1)
