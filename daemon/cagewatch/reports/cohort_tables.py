"""The tables of a cohort's report."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest

import numpy as np

from cagewatch.reports import cohort_key as key
from cagewatch.reports.cohort_scores import margins, taken_for
from cagewatch.reports.page import Table, number
from cagewatch.study.contrasts import Contrasts
from cagewatch.study.design import ALPHA
from cagewatch.study.estimate import Estimate
from cagewatch.study.recordings import CHUNK_S, Cohort
from cagewatch.values import Array

MOST_ROWS = 12
ASPECTS = ("Cues", "Time", "Kernel", "Baseline")
TIE = "(a tie)"


def estimates(named: Mapping[str, Estimate]) -> Table:
    def between(value: float, ends: tuple[float, float]) -> str:
        return f"{number(value, 3)} ({number(ends[0], 2)}\N{EN DASH}{number(ends[1], 2)})"

    return Table(
        "Held-out animals, with 95% confidence intervals. Balanced accuracy weighs each class the same. AUC "
        "is the area under the ROC curve, where 0.5 is chance.",
        ("Method", "Accuracy", "Balanced", "AUC", "p"),
        [
            (
                name,
                between(each.accuracy, each.interval),
                number(each.balanced_accuracy, 3),
                between(each.auc, each.auc_interval),
                number(each.p_value, 3),
            )
            for name, each in named.items()
        ],
    )


def confusion(cohort: Cohort, scores: Array) -> Table:
    classes, taken = cohort.classes, taken_for(scores)
    columns = [*classes, TIE][: max(len(classes), taken.max() + 1)]
    counts = np.zeros((len(classes), len(columns)), int)
    np.add.at(counts, (cohort.labels, taken), 1)
    return Table(
        "Held-out recordings, by their true class (rows) and the class that T-BoF took them for (columns).",
        ("True class", *columns, "Correct"),
        [
            (name, *map(str, row), f"{row[label] / row.sum():.0%}")
            for label, (name, row) in enumerate(zip(classes, counts, strict=True))
        ],
    )


def differences(found: Contrasts, chunks: int) -> Table:
    clear, unit = found.clear(), key.time_unit(chunks)[0]
    which = f"The {MOST_ROWS} clearest of the {len(clear)}" if len(clear) > MOST_ROWS else "The"
    return Table(
        f"{which} differences with a corrected p below {ALPHA:g}. "
        + "Each names the highest class and the lowest; p is for any difference among the classes. "
        * (len(found.classes) > 2)
        + "The effect is in standard deviations within a class.",
        ("Cue", "Period", "Direction", "Means", "Effect", "p"),
        [
            (
                f"{each.trait.name} ({each.trait.cue})",
                "\N{EN DASH}".join(key.moment(edge, chunks) for edge in each.span) + f" {unit}",
                found.direction(each),
                " vs ".join(_figures(each.means[[each.highest, each.lowest]])) + f" {each.trait.unit}",
                number(each.effect, 1),
                number(each.p_value, 3),
            )
            for each in clear[:MOST_ROWS]
        ],
        words=4,
    )


def choices(chosen: Sequence[tuple[str, float]]) -> list[Table]:
    """Votes spread over hundreds of candidates, so they are summed for each part of the candidates' names."""
    votes: dict[str, dict[str, float]] = {aspect: defaultdict(float) for aspect in ASPECTS}
    for name, share in chosen:
        for aspect, part in zip_longest(ASPECTS, name.split(", "), fillvalue="none"):
            votes[aspect][part] += 100 * share
    return [
        Table(
            "", (aspect, "Votes (%)"), [(part, number(share)) for part, share in Counter(own).most_common()]
        )
        for aspect, own in votes.items()
        if len(own) > 1
    ]


def classes(cohort: Cohort) -> Table:
    observed, distance = _observed(cohort), _distance(cohort)
    groups = {name: cohort.labels == label for label, name in enumerate(cohort.classes)}
    return Table(
        "If one class was observed less than another, the tracking may differ, and not the animals.",
        (
            "Class",
            "Animals",
            "Recordings",
            "Observed, mean (%)",
            "Least (%)",
            f"Mean distance ({_unit(cohort)})",
        ),
        [
            (
                name,
                str(len({*cohort.animals[own]})),
                str(own.sum()),
                *(number(each, 1) for each in (observed[own].mean(), observed[own].min())),
                number(distance[own].mean()),
            )
            for name, own in groups.items()
        ],
    )


def recordings(cohort: Cohort, scores: Array) -> Table:
    names, taken = [*cohort.classes, TIE], taken_for(scores)
    rows = [
        (each.name, each.animal, each.label, names[guess], number(margin, 2), number(seen, 1), number(far))
        for each, guess, margin, seen, far in zip(
            cohort.recordings,
            taken,
            margins(scores, cohort.labels),
            _observed(cohort),
            _distance(cohort),
            strict=True,
        )
    ]
    wrong = (taken != cohort.labels).tolist()
    parts = {
        heading: [row for row, is_wrong in zip(rows, wrong, strict=True) if is_wrong == wanted]
        for heading, wanted in (("Not classified correctly", True), ("Classified correctly", False))
    }
    return Table(
        "The margin is the held-out score of the true class less that of the best other.",
        (
            "Recording",
            "Animal",
            "Class",
            "Taken for",
            "Margin",
            "Observed (%)",
            f"Distance ({_unit(cohort)})",
        ),
        [row for heading, part in parts.items() if part for row in [(f"{heading}: {len(part)}",), *part]],
        words=4,
    )


def _figures(values: Array) -> list[str]:
    """Three significant ones for the largest, and as many decimals for the others."""
    decimals = int(np.clip(2 - np.floor(np.log10(abs(values).max() or 1)), 0, 4))
    return [number(value, decimals) for value in values]


def _observed(cohort: Cohort) -> Array:
    return 100 * np.array([each.observed_s.mean() for each in cohort.recordings]) / CHUNK_S


def _distance(cohort: Cohort) -> Array:
    return np.array([np.nansum(each.distance) for each in cohort.recordings])


def _unit(cohort: Cohort) -> str:
    return "cm" if cohort.basis.calibrated else "px"
