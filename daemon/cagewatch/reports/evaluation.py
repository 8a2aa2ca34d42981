"""The page of `cagewatch evaluate`: scores, confusions, and ethograms beside the labels."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from cagewatch.behavior.readouts import ratio
from cagewatch.learning.frames.evaluation import NO_ANSWER, Evaluation
from cagewatch.learning.frames.scores import Compared
from cagewatch.learning.transfer.sample import spread_over
from cagewatch.reports import marks, style
from cagewatch.reports.evaluation_tables import behavior_table, bout_table, headline, part_table
from cagewatch.reports.page import Block, Headline, Page, Section
from cagewatch.values import Array

MAX_ETHOGRAMS = 30
COLUMNS = 3000  # Across an ethogram: finer than any print, and it bounds the page's size.
ROW_MM, CELL_MM, NAME_MM = 4.6, 11.0, 28.0


def evaluation_page(title: str, result: Evaluation) -> Page:
    main, *more = headline(result)
    confusion = style.plate(
        "confusion",
        "What the frames of each label were taken for. Each row adds up to 100%.",
        partial(_confusion, result),
    )
    parts: list[Block] = [part_table(result, "Animal", result.by_animal)]
    if result.folds:
        folds = {str(fold): scores for fold, (_, scores) in enumerate(result.by_fold, 1)}
        parts.insert(0, part_table(result, "Fold", folds))
    bouts = (
        "A found bout matches a labelled one if they share at least half of their union. A labelled bout is "
        "touched if any frame of it was found. The delay is the median between the starts of matched bouts."
    )
    sections = [
        Section("By frame", [Headline(main), *more, behavior_table(result), confusion]),
        Section("By bout", [bouts, bout_table(result)]),
        Section("Ethograms", _ethograms(result)),
        Section("By fold and animal" if result.folds else "By animal", parts),
    ]
    return Page(title, result.method, sections)


def _ethograms(result: Evaluation) -> list[Block]:
    compared, scores = result.compared, result.macro_f1s
    ranks = spread_over(len(compared), MAX_ETHOGRAMS)
    words = "In each row the labels are above, in grey, and the model's answers below, in colour."
    if len(ranks) < len(compared):
        words += f" These are {len(ranks)} of {len(compared)}, spread evenly from the worst to the best."
    return [words] + [
        style.plate(
            f"ethogram-{compared[at].animal}-{at + 1}",
            f"{compared[at].animal} ({compared[at].name}): macro F1 {scores[at]:.2f}."
            + (" Hatched: no answer." if _unanswered(compared[at]).any() else ""),
            partial(_ethogram, compared[at], result.behaviors),
        )
        for at in sorted(scores.argsort()[ranks].tolist())
    ]


def _unanswered(compared: Compared) -> Array:
    return np.asarray((compared.fold >= 0) & ~compared.found.any(axis=1))


def _ethogram(compared: Compared, behaviors: Sequence[str]) -> Figure:
    height_mm = ROW_MM * len(behaviors)
    figure = style.blank(style.DOUBLE_MM, height_mm + 11)
    axes = style.panel(figure, NAME_MM, 2, style.DOUBLE_MM - NAME_MM - 4, height_mm)
    shown = compared.some_frames(COLUMNS)
    edges = compared.time_s[np.append(shown, shown[-1])]
    marks.bars(axes, marks.spans(edges, _unanswered(compared)[shown]), -0.5, len(behaviors), **style.UNKNOWN)
    for row, colour in zip(range(len(behaviors)), cycle(style.PALETTE[:-2])):
        for holds, low, paint in ((compared.truth, row - 0.38, style.GREY), (compared.found, row, colour)):
            marks.bars(axes, marks.spans(edges, holds[shown, row]), low, low + 0.38, facecolor=paint)
    axes.set(
        xlim=(edges[0], max(edges[-1], edges[0] + 1)), ylim=(len(behaviors) - 0.45, -0.5), xlabel="Time (s)"
    )
    axes.set_yticks(range(len(behaviors)), [style.label(name, NAME_MM - 2) for name in behaviors])
    axes.tick_params("y", length=0)
    return figure


def _confusion(result: Evaluation) -> Figure:
    frames, count = result.frames, len(result.behaviors)
    shares = ratio(frames.confusion, frames.frames[:, None])[:, : count + bool(frames.unanswered)]
    names = [style.label(name, NAME_MM - 2) for name in (*result.behaviors, NO_ANSWER)][: shares.shape[1]]
    names_mm = max(map(style.text_mm, names)) + 7
    cell_mm = min(CELL_MM, (style.DOUBLE_MM - names_mm - 3) / len(names))
    figure = style.blank(
        max(style.SINGLE_MM, names_mm + cell_mm * len(names) + 3), names_mm + cell_mm * count
    )
    axes = style.panel(figure, names_mm, 2, cell_mm * len(names), cell_mm * count)
    edges = (np.arange(size + 1) - 0.5 for size in shares.shape[::-1])
    axes.pcolormesh(*edges, shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), value in np.ndenumerate(shares):
        if value >= 0.005 and cell_mm > 6:
            axes.text(
                column, row, f"{value:.0%}", ha="center", va="center", c="w" if value > 0.55 else style.INK
            )
    axes.set(xlabel="Found", ylabel="Labelled", ylim=(count - 0.5, -0.5))
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(count), names[:count])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure
