"""Figures of a cohort's T-BoF: its histograms, their course in time, their contrasts and their t-SNE."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.manifold import TSNE

from cagewatch.reports import cohort_key as key
from cagewatch.reports import style
from cagewatch.reports.page import number
from cagewatch.study.contrasts import LENGTHS, Contrasts, per_step, summed
from cagewatch.study.features import LEAST_CHUNKS, ChunkSpan, histograms, periods, squared_distances
from cagewatch.study.recordings import Cohort
from cagewatch.values import Array

TIME_BINS, PIXELS = 24, 300
EXACT_TSNE = 150  # Up to so many recordings, it is the faster too.
FULL_EFFECT = 2.0  # Standard deviations, at the end of the colour scale.
DIVERGING = colormaps["PuOr_r"]
WARM = ListedColormap(DIVERGING(np.linspace(0.5, 1, 128)))
LEFT_MM, PITCH_MM, WIDE_MM = 13.0, 44.5, 33.5


class Cue(NamedTuple):
    title: str
    axis: str
    edges: Array
    shares: Array
    """Percent of the observed steps, by class, stretch of time and bin."""


def cues(cohort: Cohort, spans: list[ChunkSpan]) -> Iterator[Cue]:
    s, counts, labels = cohort.basis.scales()["fine"], summed(cohort, spans), cohort.labels
    pooled = np.array([counts[labels == label].sum(axis=0) for label in range(labels.max() + 1)])
    distance, distance_rate, bigrams, pose_rate = (100 * each for each in per_step(pooled, s))
    turns = np.arange(s.bigram_bins)
    bends = bigrams @ np.eye(2 * s.bigram_bins - 1)[np.add.outer(turns, turns).ravel()]
    speed = f"{LENGTHS[s.unit]}/s"

    def rates(histogram: Array, width: float) -> tuple[Array, Array]:
        return np.arange(histogram.shape[-1] + 1) * width / s.step_s, histogram

    yield Cue("D: distance", f"Speed ({speed})", *rates(distance, s.distance_bin))
    yield Cue("DR: distance rate", f"Change ({speed})", *rates(distance_rate, s.distance_rate_bin))
    edges = (np.arange(2 * s.bigram_bins) + 0.5) * 360 / s.bigram_bins - 360
    yield Cue("P: pose bigrams", "Clockwise bend (°)", edges, bends)
    yield Cue("PR: pose rate", "Turning rate (°/s)", *rates(pose_rate, s.pose_rate_bin_deg))


def whole_histograms(cohort: Cohort) -> Figure:
    figure = key.keyed(cohort.classes, style.DOUBLE_MM, 43)
    for column, cue in enumerate(cues(cohort, [ChunkSpan(0, cohort.chunks)])):
        axes = style.panel(figure, LEFT_MM + column * PITCH_MM, 5, WIDE_MM, 28)
        for label, [shares] in enumerate(cue.shares):
            axes.plot((cue.edges[1:] + cue.edges[:-1]) / 2, shares, **key.dots(label, 2.2, line="-"))
        axes.set(title=cue.title, xlabel=cue.axis, xlim=cue.edges[[0, -1]], ylim=(0, None))
        axes.set_ylabel("" if column else "Steps (%)")
        _few_ticks(axes)
    return figure


def time_spans(chunks: int) -> list[ChunkSpan]:
    count = int(np.clip(chunks // LEAST_CHUNKS, min(chunks, 6), TIME_BINS))
    return [
        ChunkSpan(*ends) for ends in pairwise(np.linspace(0, chunks, count + 1).round().astype(int).tolist())
    ]


def histograms_over_time(cohort: Cohort) -> Figure:
    """A row for each class and, if they are two, one for their difference."""
    names, (unit, chunk) = [style.label(name, 75) for name in cohort.classes], key.time_unit(cohort.chunks)
    two = len(names) == 2
    high_mm = 22 if len(names) < 6 else 15
    row_mm = high_mm + 7
    figure = style.blank(style.DOUBLE_MM, 4 + len(names) * row_mm + 20 + two * (row_mm + 20))
    for column, cue in enumerate(cues(cohort, time_spans(cohort.chunks))):
        top = np.fmax.reduce(cue.shares, axis=None, initial=0.1)
        groups = [(names, cue.shares, ScalarMappable(PowerNorm(0.5, 0, top), style.HEAT), "Steps (%)")]
        if two:
            change = np.diff(cue.shares, axis=0)
            reach = np.fmax.reduce(abs(change), axis=None, initial=0.1)
            colours = ScalarMappable(Normalize(-reach, reach), DIVERGING)
            groups.append(([f"{names[1]} minus {names[0]}"], change, colours, "Difference (% of steps)"))
        left_mm, top_mm = LEFT_MM + column * PITCH_MM, 4.0
        heading = f"{cue.title.partition(':')[0]}: {cue.axis[0].lower()}{cue.axis[1:]}"
        figure.text(left_mm / style.DOUBLE_MM, 1, heading, va="top", weight="bold")
        for titles, pictures, colours, meaning in groups:
            for title, picture in zip(titles, pictures, strict=True):
                axes = style.panel(figure, left_mm, top_mm + 5, WIDE_MM, high_mm)
                extent = (0, cohort.chunks * chunk, cue.edges[0], cue.edges[-1])
                axes.patch.set(**style.UNKNOWN)
                painted = colours.to_rgba(picture.T, bytes=True)
                axes.imshow(
                    _crisp(painted), extent=extent, origin="lower", aspect="auto", interpolation="none"
                )
                axes.set_title("" if column else title, weight="normal", pad=5)
                axes.tick_params(labelbottom=False)
                _few_ticks(axes)
                top_mm += row_mm
            axes.tick_params(labelbottom=True)
            axes.set_xlabel(f"Time ({unit})", labelpad=2)
            strip = style.panel(figure, left_mm, top_mm + 8.5, WIDE_MM, 1.8)
            ticks = MaxNLocator(3, steps=(1, 2, 5))
            figure.colorbar(colours, strip, orientation="horizontal", ticks=ticks).set_label(
                meaning, labelpad=2
            )
            top_mm += 20
    return figure


def effects(found: Contrasts, chunks: int) -> Figure:
    """Of two classes, the second less the first; of more, the highest less the lowest."""
    two, rows = len(found.classes) == 2, found.rows
    sizes = np.array([[-each.effect if two and each.lowest else each.effect for each in row] for row in rows])
    scale, palette = Normalize(-FULL_EFFECT * two, FULL_EFFECT), DIVERGING if two else WARM
    figure = style.blank(style.MEDIUM_MM, 64)
    axes = style.panel(figure, 30, 2, 86, 38)
    clear = np.array([[each.is_clear for each in row] for row in rows])
    colours = axes.pcolormesh(np.where(clear, sizes, 0), norm=scale, cmap=palette, ec="white", lw=0.8)
    for (row, column), size in np.ndenumerate(sizes):
        ink = "white" if abs(size) > 0.6 * FULL_EFFECT else style.INK
        axes.text(
            column + 0.5,
            row + 0.53,
            number(size, 1) + "*" * int(clear[row, column]),
            ha="center",
            va="center",
            weight="bold" if clear[row, column] else "normal",
            color=ink if clear[row, column] else style.GREY,
        )
    axes.set_yticks(np.arange(len(rows)) + 0.5, [f"{row[0].trait.name} ({row[0].trait.cue})" for row in rows])
    _name_periods(axes, found, chunks)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params("y", length=0)
    first, second, *_ = (style.label(name, key.NAME_MM) for name in found.classes)
    meaning = f"{second} minus {first}" if two else "Highest class minus lowest"
    strip = style.panel(figure, 51, 52, 44, 1.8)
    figure.colorbar(
        colours, strip, orientation="horizontal", label=f"{meaning} (SD)", extend="both" if two else "max"
    )
    return figure


def courses(found: Contrasts, chunks: int) -> Figure:
    classes, count = len(found.classes), len(found.spans)
    figure = key.keyed(found.classes, style.DOUBLE_MM, 44 * -(-len(found.rows) // 3))
    for index, row in enumerate(found.rows):
        axes = style.panel(figure, LEFT_MM + index % 3 * 61, 5 + index // 3 * 44, 47.5, 28)
        means, errors = np.transpose([(each.means, each.errors) for each in row], (1, 2, 0))
        for label in range(classes):
            x = np.arange(count) + 0.5 + (label / (classes - 1) - 0.5) * min(0.6, 0.08 * classes)
            low, high, colour = means[label] - errors[label], means[label] + errors[label], key.colour(label)
            axes.vlines(x, low, high, color=colour, linewidth=0.6)
            axes.plot(x[:-1], means[label, :-1], color=colour)
            axes.plot(x, means[label], **key.dots(label, 3))
        for column in (column for column, each in enumerate(row) if each.is_clear):
            above = axes.get_xaxis_transform()
            axes.text(column + 0.5, 0.99, "*", transform=above, ha="center", va="top", size=9)
        trait = row[0].trait
        axes.margins(y=0.16)
        axes.set(title=f"{trait.name} ({trait.cue})", xlim=(0, count))
        axes.set_ylabel(trait.unit, labelpad=2)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=(1, 2, 5)))
        _name_periods(axes, found, chunks)
    return figure


def perplexity(recordings: int) -> int:
    return int(np.clip(recordings // 4, 2, 30))


def tsne(cohort: Cohort) -> Figure:
    """Of the Hellinger distances, with each cue and period weighing the same. It never sees a label."""
    settings, count = cohort.basis.scales()["fine"], len(cohort.recordings)
    parts = [
        squared_distances(histogram, "hellinger")
        for counts in summed(cohort, periods(cohort.chunks)).swapaxes(0, 1)
        for histogram in histograms(counts, settings).values()
    ]
    places = TSNE(
        perplexity=perplexity(count),
        metric="precomputed",
        init="random",
        random_state=0,
        learning_rate=max(count / 48, 2),  # The default's floor of 50 throws a few points far apart.
        method="exact" if count <= EXACT_TSNE else "barnes_hut",
    ).fit_transform(np.sqrt(np.mean([part / (part.mean() or 1) for part in parts], axis=0)))
    figure = key.keyed(cohort.classes, style.MEDIUM_MM, 78)
    axes = style.panel(figure, 18, 2, 84, 70)
    labels, animals = cohort.labels, cohort.animals
    order = np.argsort(labels, kind="stable")
    joins = [places[order][animals[order] == animal] for animal in range(animals.max() + 1)]
    width, size = (0.5, 5) if count <= EXACT_TSNE else (0.25, 3)
    axes.add_collection(LineCollection(joins, color=key.FAINT, linewidth=width, zorder=1))
    for label in range(len(cohort.classes)):
        axes.plot(*places[labels == label].T, **key.dots(label, size))
    axes.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2")
    axes.set_aspect("equal", "datalim")
    return figure


def _crisp(picture: Array) -> Array:
    """Enlarged, so that a viewer's smoothing leaves the bins as they are."""
    return picture.repeat(PIXELS // len(picture), axis=0).repeat(PIXELS // picture.shape[1], axis=1)


def _few_ticks(axes: Axes) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4, steps=(1, 2, 5)))


def _name_periods(axes: Axes, found: Contrasts, chunks: int) -> None:
    """The periods lie between their edges' ticks, and the whole time in a last column."""
    *parts, _ = found.spans
    edges = sorted({edge for part in parts for edge in part})
    axes.set_xticks(range(len(edges)), [key.moment(edge, chunks) for edge in edges])
    axes.set_xticks([len(parts) + 0.5], ["All"], minor=True)
    axes.tick_params("x", which="minor", length=0, pad=4.5)
    axes.set_xlabel(f"Period ({key.time_unit(chunks)[0]})" if parts else "Period", labelpad=3)
