"""The report on a cohort: which tables and figures it has, and their captions."""

from functools import partial

from cagewatch.reports import cohort_cues, cohort_recordings, cohort_scores, cohort_tables, style
from cagewatch.reports.clock import duration
from cagewatch.reports.page import Block, Headline, Page, Section, Table, number
from cagewatch.reports.thesis import thesis_section
from cagewatch.study.answer import Answer
from cagewatch.study.contrasts import Contrasts
from cagewatch.study.design import ALPHA, PERMUTATIONS
from cagewatch.study.live_model import LiveModel
from cagewatch.study.recordings import CHUNK_S, Cohort
from cagewatch.study.thesis import ThesisTables

NO_DIAGNOSIS = "This report makes no diagnostic claim. It says whether these recordings differ, and not why."
TRAVEL_FOR_POSE = (
    "Not every track has a body axis, so the direction of travel stands in for pose in all of them. "
    "The cues P and PR describe how the path bends, and cannot see an animal turn on the spot."
)


def cohort_page(
    title: str, cohort: Cohort, answer: Answer, tables: ThesisTables, live: LiveModel | None, found: Contrasts
) -> Page:
    summary = (
        f"{len(cohort.recordings)} recordings of {cohort.animals.max() + 1} animals in {len(cohort.classes)} "
        f"classes, compared over their first {duration(cohort.chunks * CHUNK_S)}. "
        + ("Animals are their own controls." if answer.paired else "Classes are compared between animals.")
    )
    scores = answer.tbof.scores
    sections = [
        Section("Answer", _answer(cohort, answer)),
        Section("Trajectories", [_trajectories(cohort)]),
        Section("T-BoF histograms", _histograms(cohort)),
        Section("t-SNE", [_tsne(cohort)]),
        Section("What differs, and when", _differences(cohort, found)),
        Section("Each animal", [_animals(cohort, answer)]),
        Section("What the folds chose", _choices(answer)),
        Section("Coverage", _coverage(cohort)),
        Section("Live model", _live(cohort, live)),
        thesis_section(cohort, tables),
        Section("Methods", [answer.methods, _contrast_methods(cohort, found, answer.paired)]),
        Section("Recordings", [cohort_tables.recordings(cohort, scores)]),
    ]
    return Page(title, summary, sections)


def _answer(cohort: Cohort, answer: Answer) -> list[Block]:
    candidates = {
        "T-BoF": answer.tbof,
        "T-BoF, no own baseline": answer.alone,
        "Total distance": answer.distance,
    }
    named = {name: each for name, each in candidates.items() if each is not None}
    headline, *rest = answer.statement
    alone = " Without its own baseline, a recording is judged alone, and not against its animal's others."
    return [
        Headline(headline),
        " ".join(rest).replace("p = ", "p\xa0=\xa0"),
        style.plate(
            "accuracy",
            "Accuracy with its 95% confidence interval. Guessing is always naming the largest class."
            + alone * (answer.alone is not None),
            partial(cohort_scores.estimates, named),
        ),
        style.plate(
            "permutations",
            f"What chance alone achieves: T-BoF's accuracy after each of {answer.permutations:,} shuffles "
            "of the labels, with the choice of features and classifier made anew. "
            f"p\xa0=\xa0{answer.tbof.p_value:.3f}.",
            partial(cohort_scores.permutations, answer.tbof),
        ),
        cohort_tables.estimates(named),
        cohort_tables.confusion(cohort, answer.tbof.scores),
        *[TRAVEL_FOR_POSE] * (cohort.basis.pose == "travel"),
        NO_DIAGNOSIS,
    ]


def _trajectories(cohort: Cohort) -> Block:
    shown, count = sum(map(len, cohort_recordings.drawn(cohort))), len(cohort.recordings)
    return style.plate(
        "trajectories",
        f"Path of the body's centre in the first {duration(len(cohort.recordings[0].places))}, at one place "
        "a second, broken where it is unknown. All have one scale in their tracks' own coordinates."
        + f" These are {shown} of the {count} recordings: each class's first in the manifest."
        * (shown < count),
        partial(cohort_recordings.paths, cohort),
    )


def _histograms(cohort: Cohort) -> list[Block]:
    step_s = cohort.basis.scales()["fine"].step_s
    column_s = CHUNK_S * round(cohort.chunks / len(cohort_cues.time_spans(cohort.chunks)))
    pose = "the direction of travel" if cohort.basis.pose == "travel" else "the body's axis"
    return [
        f"A Temporal Bag-of-Features (T-BoF) cuts a track into steps, here of {step_s:g} s, and counts four "
        "cues as time goes by: how far a step went (D), how much that changed from the last step (DR), each "
        "pair of successive turns that makes a bend (P), and how far a step turned (PR). Turns are those "
        f"of {pose}.",
        style.plate(
            "histograms",
            "Each class's histograms over the whole time, as a share of its observed steps. P is drawn as "
            "the sum of its two turns. The last bin of the other cues holds all that lies beyond it.",
            partial(cohort_cues.whole_histograms, cohort),
        ),
        style.plate(
            "histograms-over-time",
            f"The same histograms over time, in columns of about {duration(column_s)}. A class's colours "
            "follow the square root of the share, so that rare steps show. Time that was never observed is "
            "hatched. The figure describes, and tests nothing.",
            partial(cohort_cues.histograms_over_time, cohort),
        ),
    ]


def _tsne(cohort: Cohort) -> Block:
    count = len(cohort.recordings)
    joined = "Lines join the recordings of one animal. " if cohort.animals.max() + 1 < count else ""
    return style.plate(
        "t-sne",
        f"t-SNE of the recordings (perplexity {cohort_cues.perplexity(count)}), from the Hellinger distances "
        f"between their histograms of every cue and period, without their labels. {joined}"
        "Neighbours are alike. It cannot show whether the classes differ: the axes, the gaps and the sizes "
        "of clusters mean nothing, clusters arise by chance, and a real difference in one cue may not show.",
        partial(cohort_cues.tsne, cohort),
    )


def _differences(cohort: Cohort, found: Contrasts) -> list[Block]:
    clear, tests = found.clear(), sum(map(len, found.rows))
    stars = f"An asterisk marks p < {ALPHA:g}, corrected for all {tests} comparisons."
    if clear:
        opening: list[Block] = [
            f"Of {tests} comparisons of a cue in a period, {len(clear)} "
            f"{'differ' if clear[1:] else 'differs'} by more than chance would give among so many. They "
            "describe the classes; whether an animal can be classified is the answer above, which is a "
            "separate test.",
            cohort_tables.differences(found, cohort.chunks),
        ]
    else:
        opening = [
            f"None of the {tests} comparisons of a cue in a period differs by more than chance would give "
            "among so many. What looks like a difference below should not be reported as one. Nor does that "
            "show the classes to be alike: a difference may be small, or spread over several cues."
        ]
    return [
        *opening,
        style.plate(
            "effects",
            "Differences between the classes' means, in standard deviations (SD) within a class. "
            f"{stars} Only those cells are coloured.",
            partial(cohort_cues.effects, found, cohort.chunks),
        ),
        style.plate(
            "cues-by-period",
            f"Each class's mean in each period, with its standard error among animals. {stars}",
            partial(cohort_cues.courses, found, cohort.chunks),
        ),
    ]


def _animals(cohort: Cohort, answer: Answer) -> Block:
    side = "on its own class's side of zero" if len(cohort.classes) == 2 else "above zero"
    return style.plate(
        "scores",
        "Each recording's score, from classifiers that were chosen and trained without its animal. A mark "
        f"{side} was classified correctly. Scores are not probabilities. The last table lists them all.",
        partial(cohort_scores.animals, cohort, answer.tbof.scores),
    )


def _choices(answer: Answer) -> list[Block]:
    return [
        "In each fold, candidates voted on the held-out animals, by how well they did on the others. The "
        "tables sum the votes of all the folds. Some candidate wins even where there is no effect, so a "
        "choice is no evidence of one.",
        *cohort_tables.choices(answer.chosen),
    ]


def _coverage(cohort: Cohort) -> list[Block]:
    return [
        cohort_tables.classes(cohort),
        style.plate(
            "coverage",
            "When each recording's animal was observed, from its first sighting. Histograms count observed "
            "steps only, so a gap is not taken for rest.",
            partial(cohort_recordings.coverage, cohort),
        ),
    ]


def _live(cohort: Cohort, live: LiveModel | None) -> list[Block]:
    if live is None:
        return ["The recordings hold too little to train a model for the daemon, so none was written."]
    return [
        f"The model for the daemon judges one window of {duration(live.window_s)} at a time, with no "
        "baseline of the animal's own. That is another task than the study's: expect this accuracy of it, "
        "and not the one above.",
        Table(
            "Windows of held-out animals. The calibration error is the mean gap between the probability that "
            "the model states and how often it is right.",
            ("Window", "Balanced accuracy", "Chance", "Calibration error"),
            [
                (
                    duration(live.window_s),
                    *(number(x, 2) for x in (live.accuracy, 1 / len(cohort.classes), live.calibration_error)),
                )
            ],
        ),
    ]


def _contrast_methods(cohort: Cohort, found: Contrasts, paired: bool) -> str:
    s = cohort.basis.scales()["fine"]
    return (
        "To find what differs and when, six numbers were read from each recording's histograms, taking a "
        "step for the middle of its bin: mean speed; the share of steps under "
        f"{s.distance_bin / s.step_s:.3g} {found.rows[0][0].trait.unit} (pausing); the mean change of speed "
        f"between steps; the rate of bends, which are two successive turns of {s.bigram_min_turn_deg:g}° or "
        "more together while moving; the rate of bends whose turns were both clockwise in the picture, less "
        "that of the opposite; and the mean turning rate. Each was compared in each period by the share of "
        "its variance that lies between the "
        f"classes{', after subtracting the mean of each animal' * paired}. P-values come from "
        f"{PERMUTATIONS} shuffles that keep the design, and were corrected for all the comparisons together "
        "by the step-down maximum statistic of Westfall and Young (1993). These comparisons, the drawn "
        "histograms and the t-SNE use the default steps and bins, whatever the preset."
    )
