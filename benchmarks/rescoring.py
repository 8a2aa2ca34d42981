"""Times `cagewatch measure` on days of a real animal's tracks, beside pandas reading the same file.

python benchmarks/rescoring.py VIDEO [--days 1 10]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

from processes import CAGEWATCH, process

ROWS_A_DAY = 86_400 * 30
CONFIG = """
[arenas.cage]
px_per_cm = 6
circle = [{x}, {y}, {r}]
open_field = {{}}
zones.left = {{ rectangle = [0, 0, {x}, 5000] }}
zones.dish = {{ circle = [{x}, {y}, 40], by = "nose" }}
"""


def repeat(table: pa.Table, rows: int, path: Path) -> None:
    """The recording over and over at 30 fps, so that the animal never rests."""
    table = pa.concat_tables([table] * (100_000 // len(table) + 1))
    with (pq.ParquetWriter if path.suffix == ".parquet" else csv.CSVWriter)(path, table.schema) as writer:
        for first in range(0, rows, len(table)):
            frames = np.arange(first, first + len(table))
            part = table.set_column(0, "frame", [frames]).set_column(1, "time_s", [(frames / 30).round(6)])
            writer.write_table(part[: rows - first])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video")
    parser.add_argument("--days", type=float, nargs="+", default=[1, 10])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        process(*CAGEWATCH, "track", arguments.video, "-o", folder / "once.parquet")
        table = pq.read_table(folder / "once.parquet")
        x, y = (np.nanpercentile(table[name].to_numpy(), [0, 100]) for name in ("x_px", "y_px"))
        (folder / "zones.toml").write_text(CONFIG.format(x=x.mean(), y=y.mean(), r=np.ptp(x) / 2))
        for days in arguments.days:
            for suffix in ("parquet", "csv")[: 2 if days <= 1 else 1]:
                path = folder / f"days.{suffix}"
                repeat(table, round(days * ROWS_A_DAY), path)
                for label, options in (("no zones", ()), ("4 zones", ("--config", folder / "zones.toml"))):
                    cpu_s, _, peak_mb = process(*CAGEWATCH, "measure", path, "--bin", 3600, *options)
                    print(
                        f"{days:g} days, {suffix}, {label}: {cpu_s:.1f} CPU s, {peak_mb:.0f} MB", flush=True
                    )
                if days <= 1:
                    reading = f"import pandas, sys; pandas.read_{suffix}(sys.argv[1])"
                    read_s = process(sys.executable, "-c", reading, path).cpu_s
                    print(f"  that is {cpu_s / read_s:.1f} times pandas reading it ({read_s:.1f} CPU s)")


if __name__ == "__main__":
    main()
