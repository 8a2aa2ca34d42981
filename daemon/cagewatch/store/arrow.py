"""Stored rows as Arrow tables: from the database, to a sealed file, and back from either."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from cagewatch.store.database import columns_of
from cagewatch.store.layout import VERSION, Column, Series, StoredTable

PLAIN = {"INTEGER": pa.int64(), "REAL": pa.float64(), "TEXT": pa.string(), "BLOB": pa.binary()}
DIGITS = 18  # The most that Parquet keeps as a 64-bit integer, which is what its delta encoding needs.
FETCH_ROWS = 512  # Converting these holds the interpreter for well under a millisecond at a time.
ZSTD_LEVEL = 9


def query(
    database: sqlite3.Connection,
    table: StoredTable,
    condition: str,
    values: Mapping[str, object],
    batch_rows: int,
) -> Iterator[pa.Table]:
    """A column that an earlier release did not write is empty."""
    present, schema = columns_of(database, table.name), plain_schema(table)
    columns = ", ".join(name if name in present else "NULL" for name in table.names)
    cursor = database.execute(f"SELECT {columns} FROM {table.name} WHERE {condition}", values)
    while True:
        batches: list[pa.RecordBatch] = []
        while len(batches) * FETCH_ROWS < batch_rows and (rows := cursor.fetchmany(FETCH_ROWS)):
            batches.append(pa.record_batch(list(zip(*rows, strict=True)), schema=schema))
        if not batches:
            return
        yield _conformed(pa.Table.from_batches(batches).combine_chunks(), table)


def recent(
    database: sqlite3.Connection, series: Series, arena: str, after: int, through: int = 2**63 - 1
) -> Iterator[pa.Table]:
    """The database's rows in a range of ids, a row group at a time."""
    condition = f"{series.scope} AND id > :after AND id <= :through ORDER BY id"
    values = {"arena": arena, "after": after, "through": through}
    return query(database, series.recent, condition, values, series.row_group)


def sealed(path: Path, series: Series, after: int = 0) -> Iterator[pa.Table]:
    """A file's rows past an id, in order, a row group at a time."""
    with path.open("rb") as opened, pq.ParquetFile(opened, page_checksum_verification=True) as file:
        id_column = file.schema_arrow.names.index("id")
        for group in range(file.num_row_groups):
            if file.metadata.row_group(group).column(id_column).statistics.max > after:
                table = file.read_row_group(group, use_threads=False)
                yield _conformed(table.filter(pc.greater(table["id"], after)).sort_by("id"), series.recent)


def seal(tables: Iterable[pa.Table], series: Series, path: Path) -> None:
    columns = series.recent.columns
    schema = pa.schema(
        [(column.name, _sealed_type(column)) for column in columns], {"cagewatch_format": str(VERSION)}
    )
    whole = [column.name for column in columns if column.type == "INTEGER" or column.decimals is not None]
    with (
        path.open("wb") as file,
        pq.ParquetWriter(
            file,
            schema,
            compression="zstd",
            compression_level=ZSTD_LEVEL,
            use_dictionary=[column.name for column in columns if column.type == "TEXT"],
            column_encoding=dict.fromkeys(whole, "DELTA_BINARY_PACKED"),
            store_decimal_as_integer=True,
            write_statistics=["id", "time", "arena"],
            write_page_checksum=True,
        ) as writer,
    ):
        for table in tables:
            writer.write_table(
                (table.sort_by(series.grouped_by) if series.grouped_by else table).cast(schema)
            )
    pa.default_memory_pool().release_unused()  # The next file is minutes away.


def plain_schema(table: StoredTable) -> pa.Schema:
    return pa.schema([(column.name, PLAIN[column.type]) for column in table.columns])


def _sealed_type(column: Column) -> pa.DataType:
    return PLAIN[column.type] if column.decimals is None else pa.decimal128(DIGITS, column.decimals)


def _conformed(table: pa.Table, layout: StoredTable) -> pa.Table:
    """With this release's columns, and with the same values before sealing as after."""
    arrays = []
    for name, kind, decimals in layout.columns:
        array = (
            table[name].cast(PLAIN[kind]) if name in table.column_names else pa.nulls(len(table), PLAIN[kind])
        )
        if decimals is not None:
            fits = pc.less(pc.abs(array), 10.0 ** (DIGITS - decimals - 1))
            scaled = pc.round(pc.multiply(pc.if_else(fits, array, None), 10.0**decimals))
            array = pc.divide(scaled.cast(pa.int64()).cast(pa.float64(), safe=False), 10.0**decimals)
        arrays.append(array)
    return pa.table(arrays, schema=plain_schema(layout))
