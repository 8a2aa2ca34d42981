"""The share of wrongly labelled trajectories on Hopkins 155, for both online segmenters.

    python benchmarks/hopkins.py FOLDER

The folder has an index.csv (name, kind) and for each name an .npz with xy (point, frame, 2), labels and
size_wh. Frames are given one at a time, the number of motions is not, and the last frame's labels are scored.
"""

import argparse
import csv
import math
import time
from collections import defaultdict
from pathlib import Path
from typing import get_args

from cagewatch.runtime import use_one_thread

use_one_thread()

import numpy as np  # noqa: E402
from scipy.optimize import linear_sum_assignment  # noqa: E402
from sklearn.metrics.cluster import contingency_matrix  # noqa: E402

from cagewatch.method import SegmenterName  # noqa: E402
from cagewatch.motion.segmenters import segmenter  # noqa: E402
from cagewatch.motion.trajectories import Trajectories  # noqa: E402

FPS = 30  # The data has no time stamps.


def segment(name, xy, size_wh):
    points = Trajectories(len(xy))
    groups = segmenter(name, len(xy), math.hypot(*size_wh) / 8)
    points.seed(xy[:, 0], (0, 0))
    for frame in range(1, xy.shape[1]):
        points.move(xy[:, frame], frame / FPS)
        groups.update(points)
    return groups.labels


def errors(found, true):
    """Percent wrong with one cluster for each motion, and with each cluster given its commonest motion."""
    table = contingency_matrix(found, true)
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    return 100 * (1 - np.array([matched, table.max(axis=1).sum()]) / len(true))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--each", action="store_true", help="print a line for each sequence too")
    args = parser.parse_args()
    with (args.folder / "index.csv").open() as file:
        index = list(csv.DictReader(file))
    print(f"{'':36}wrong %  median  merged %  clusters  motions  CPU ms/frame")
    for name in ("one cluster", *get_args(SegmenterName)):
        rows = defaultdict(list)
        for entry in index:
            data = np.load(args.folder / f"{entry['name']}.npz")
            xy, true, start = data["xy"], data["labels"], time.process_time()
            found = np.zeros(len(xy)) if name == "one cluster" else segment(name, xy, data["size_wh"])
            cost = 1000 * (time.process_time() - start) / (xy.shape[1] - 1)
            row = (*errors(found, true), len(set(found)), len(set(true)), cost)
            for title in (entry["kind"], "all", *[f"{entry['kind']}/{entry['name']}"] * args.each):
                rows[title].append(row)
        for title, each in sorted(rows.items()):
            wrong, merged, clusters, motions, cost = np.mean(each, axis=0)
            print(
                f"{name:12}{f'{title} ({len(each)})':24}{wrong:7.1f}{np.median(each, axis=0)[0]:8.1f}"
                f"{merged:10.1f}{clusters:10.1f}{motions:9.1f}{cost:14.1f}"
            )


if __name__ == "__main__":
    main()
