"""The study's answer: how well held-out animals are classified, how sure that is, and what it means."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np

from cagewatch.study import candidates
from cagewatch.study.design import ALPHA, PERMUTATIONS, Design
from cagewatch.study.estimate import Estimate, estimate
from cagewatch.study.features import observed_periods
from cagewatch.study.nested import RIDGES, held_out
from cagewatch.study.recordings import CHUNK_S, Cohort

SMALL = 8  # Animals in a class. With fewer, only a very large effect shows.
SCALES = {"default": ("fine", "coarse"), "thesis": ("thesis",)}


@dataclass(frozen=True)
class Answer:
    cohort: Cohort
    scales: Sequence[str]
    tbof: Estimate
    alone: Estimate | None
    """In a paired design: without the animals' own baselines."""
    distance: Estimate
    permutations: int
    chosen: list[tuple[str, float]]
    """Each comparison's share of the votes, the largest first."""

    @property
    def design(self) -> Design:
        return Design(self.cohort.animals, self.cohort.labels)

    @property
    def paired(self) -> bool:
        return self.design.paired

    @property
    def verdict(self) -> str:
        if self.design.least_p() >= ALPHA:
            return "too_few_animals"
        return "difference" if self.tbof.p_value < ALPHA else "no_evidence"

    @property
    def statement(self) -> list[str]:
        """In plain words; the first sentence is the headline."""
        design, tbof, distance = self.design, self.tbof, self.distance
        *others, last = self.cohort.classes
        groups, (low, high) = f"{', '.join(others)} and {last}", tbof.interval
        fewest = min(len({*design.animals[design.labels == c]}) for c in range(len(others) + 1))
        small = f", above all with only {fewest} animals in a group" if fewest < SMALL else ""
        headline, caution = {
            "too_few_animals": (
                f"There are too few animals to tell whether {groups} differ.",
                f"With {design.animals.max() + 1} animals even a perfect result would have "
                f"p = {design.least_p():.2g}, so that figure may well be luck.",
            ),
            "no_evidence": (
                f"There is no evidence that {groups} differ: the result is no better than chance.",
                f"That does not show that they are alike: a real effect can be missed{small}.",
            ),
            "difference": (
                f"{groups} differ in how the animals move.",
                "At least one group differs from the rest; not every pair need differ." if others[1:] else "",
            ),
        }[self.verdict]
        sentences = [
            headline,
            f"In animals that the classifier had not seen, {tbof.accuracy:.1%} of the {len(design.labels)} "
            f"recordings were labelled rightly (95% interval {low:.0%} to {high:.0%}; guessing gives "
            f"{tbof.chance:.0%}; p = {tbof.p_value:.3g}).",
            caution,
        ]
        if self.alone:
            sentences.append(
                "Each recording was also compared with the same animal's others, without their labels. From "
                f"one recording alone, the accuracy is {_figure(self.alone)}."
            )
        sentences.append(f"Total distance gives {_figure(distance)}.")
        if self.verdict == "difference":
            rivals = "the order of the sessions" if self.paired else "time of day, rig or batch"
            sentences.append(f"Whatever else differs between the groups, such as {rivals}, may be the cause.")
        return [*filter(None, sentences), *self.cohort.remarks]

    @property
    def methods(self) -> str:
        design, basis, chunks = self.design, self.cohort.basis, self.cohort.chunks
        scales = [basis.scales()[name] for name in self.scales]
        steps = " and ".join(f"{s.step_s:g} s ({s.distance_bin:g} {s.unit} distance bins)" for s in scales)
        pose = (
            "body axis" if basis.pose == "axis" else "direction of travel, as some tracks have no body axis"
        )
        edges = ", ".join(f"{span.stop * CHUNK_S:g}" for span in observed_periods(self.cohort))
        shuffle = "within each animal that had several" if design.varies.any() else "among whole animals"
        own = "; and each with and without the animal's own mean taken off" if self.paired else ""
        text = f"""
            The first {chunks * CHUNK_S:g} s of each recording were analysed with cagewatch
            {version("cagewatch")}. Tracks were sampled in steps of {steps} and counted in histograms of
            distance (D), distance rate (DR), pose bigrams (P) and pose rate (PR), smoothed over neighbouring
            bins and divided by the observed steps. Pose is the {pose}. The periods that
            nearly all recordings show ended at {edges} s. The
            candidates were {len(self.chosen) * len(RIDGES)} least-squares support vector machines: each cue
            alone or all four; the time up to the end of each period, the last period, or all periods apart;
            a linear kernel on cumulative histograms, a Hellinger or a chi-square kernel; two strengths of
            regularisation{own}. Animals were held out in {design.folds().max() + 1} folds. Within each, an
            inner cross-validation by animal weighted the candidates. The p-value is the share of
            {self.permutations + 1} labellings, the real one and the rest shuffled {shuffle}, for which this
            whole procedure reached as high a balanced accuracy. The accuracy's interval is Wilson's, counting
            each animal once; that of the AUC is a bootstrap over animals."""
        return " ".join(text.split())


def _figure(result: Estimate) -> str:
    luck = "" if result.p_value < ALPHA else ", which is no better than chance"
    return f"{result.accuracy:.1%} (p = {result.p_value:.3g}){luck}"


def answer(cohort: Cohort, preset: str = "default", permutations: int = PERMUTATIONS) -> Answer:
    design, scales = Design(cohort.animals, cohort.labels), SCALES[preset]
    labellings = np.vstack([design.labels, design.shuffled(permutations)])
    tbof, distance = candidates.of_tbof(cohort, scales), candidates.of_distance(cohort)
    if design.paired:
        tbof, distance = candidates.with_own_baselines(tbof), candidates.with_own_baselines(distance)
    every, alone = held_out(tbof, design, labellings)
    votes = zip((each.name for each in tbof), every.chosen.tolist(), strict=True)
    return Answer(
        cohort,
        scales,
        estimate(every.scores, labellings, design),
        estimate(alone.scores, labellings, design) if design.paired else None,
        estimate(held_out(distance, design, labellings)[0].scores, labellings, design),
        permutations,
        sorted(votes, key=lambda vote: -vote[1]),
    )
