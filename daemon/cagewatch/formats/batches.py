"""Writes a table of any length, given as a run of Arrow batches, as CSV or Parquet."""

import sys
from collections.abc import Iterable
from contextlib import ExitStack
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

from cagewatch.formats.atomic import Draft
from cagewatch.formats.tracks import FORMULA_STARTS, format_of, output_bytes

NUMBER = r"^[+-]?[\d.]+([eE][+-]?\d+)?$"


def write_batches(batches: Iterable[pa.Table], draft: Draft | None) -> int:
    """Returns the number of rows. Without a draft, CSV goes to standard output."""
    rest = (batch for batch in batches if len(batch))
    if (first := next(rest, None)) is None:
        return 0
    rows, kind = 0, format_of(draft.target) if draft else ".csv"
    with ExitStack() as stack:
        file = stack.enter_context(output_bytes(draft)) if draft else sys.stdout.buffer
        if kind == ".parquet":
            writer = stack.enter_context(pq.ParquetWriter(file, first.schema, compression="zstd"))
        else:
            writer = stack.enter_context(csv.CSVWriter(file, first.schema))
        for batch in chain([first], rest):
            writer.write_table(batch if kind == ".parquet" else inert_table(batch))
            rows += len(batch)
    return rows


def inert_table(batch: pa.Table) -> pa.Table:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    for index, column in enumerate(batch.columns):
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            texts = pc.unique(column)
            risky = pc.and_not(
                pc.is_in(pc.utf8_slice_codeunits(texts, 0, 1), pa.array(FORMULA_STARTS)),
                pc.match_substring_regex(texts, NUMBER),
            )
            if pc.any(risky).as_py():
                quoted = pc.utf8_replace_slice(column, 0, 0, "'")
                safe = pc.if_else(pc.is_in(column, texts.filter(risky)), quoted, column)
                batch = batch.set_column(index, batch.field(index), safe)
    return batch
