"""A folder with a video whose animals' positions are known.

Its case.json has video, animals, body_px, and optionally truth. That names a table of frame, animal, x and y,
which is otherwise truth.csv.
"""

import csv
import json
from pathlib import Path

HIT = 0.5  # Body lengths. A position further from the true one is a miss.


class Case:
    def __init__(self, folder: Path) -> None:
        told = json.loads((folder / "case.json").read_text())
        self.video, self.animals, self.body_px = folder / told["video"], told["animals"], told["body_px"]
        self._truth = folder / told.get("truth", "truth.csv")

    def truth(self) -> dict[int, dict[str, tuple[float, float]]]:
        """By frame and animal."""
        places = {}
        with self._truth.open() as file:
            for row in filter(lambda row: row["x"], csv.DictReader(file)):
                places.setdefault(int(row["frame"]), {})[row["animal"]] = float(row["x"]), float(row["y"])
        return places
