"""Decides which of the things being followed are the arena's animals."""

import math
from collections.abc import Sequence

from cagewatch.tracking.body import VERY_LIKE, Body
from cagewatch.tracking.shapes import Blob
from cagewatch.tracking.track import WALKED, WHOLE, Track
from cagewatch.values import Array, State

COAST_S, CAMOUFLAGED_S = 0.6, 2.0  # How long a position is predicted without a silhouette.
SLOW_COAST_S = 3.0  # At a low frame rate, two frames may be missed within this time.
PLAUSIBLE = 2.5  # The worst misfit of a blob that is worth following.
CARRIED, TRAVELLED, FIDGETS = 0.15, 0.7, 3.0  # Each of these proves a candidate alive.
LEAD_MEMORY_S = 20.0  # Or a creeping shadow would, in hours, unseat a sleeper.
IDLE_S = 1.0  # A candidate that sits for so long while all the animals walk is furniture.
CANDIDACY_S = 5.0  # A candidate that has not moved for so long fades into the floor.
BLINK = 2  # Frames that any animal may go unseen.
MOST_EVIDENCE_S = 0.5  # One frame is no more evidence than this.
BESIDE = 2  # Body lengths between two things that may have been one blob.
UNDER_CAMOUFLAGE = 0.1  # Body lengths: the error of taking a camouflaged animal to have stopped.
UNSEEN_COVER = 1.3  # Of its size: the floor that an animal hides while it is only predicted.

CALM_MISFIT, UNSETTLED_MISFIT = 1.5, 1  # The worst that needs no second look; and that counts under a hand.
LENIENCE = 2  # Added to PLAUSIBLE while the animals' looks are not yet known.
SPARE_CANDIDATES = 2  # Beyond one for each empty place.
CROWD_OVERLAP = 0.35  # Of a body's area, which animals that touch may hide of each other.
EASED = 0.4  # The share of a proof of life that will do once the animals' looks are known.
FAMILIAR_S = 0.15  # For so long their very image must last.

BURIED_WHOLENESS, BURIED_EXPOSURE = 0.85, 0.6  # With less of both, a merged animal may not be there.
LOOKS_RATE = 3  # Body lengths of lead a second, for each unit of misfit by which a candidate is far better.
LEAST_LEAD = 0.5  # Body lengths that it takes to unseat any animal,
WEAK_STANDING, FULL_STANDING = 0.3, 4  # and the most that a doubtful and a sure one's travel adds.


class Roster:
    """The known number of places for animals, and candidates that compete for them."""

    def __init__(self, animals: int, body: Body, trusting: bool) -> None:
        self.places: list[Track | None] = [None] * animals
        self.candidates: list[Track] = []
        self._body = body
        self._trusting = trusting

    def animals(self) -> list[Track]:
        return [track for track in self.places if track is not None]

    def tracks(self) -> list[Track]:
        return self.animals() + self.candidates

    def active(self) -> list[Track]:
        return [track for track in self.tracks() if not track.lost]

    def walkers(self) -> list[Track]:
        """The animals in sight that have walked their own length."""
        return [track for track in self.animals() if track.travel > WALKED and not track.lost]

    @property
    def full(self) -> bool:
        return all(track is not None and not track.lost for track in self.places)

    @property
    def calm(self) -> bool:
        """Every animal is plain to see and known to walk, and nothing challenges it."""
        return not self.candidates and all(
            t is not None and t.blob is not None and t.travel > WALKED and t.misfit < CALM_MISFIT
            for t in self.places
        )

    def has_room(self, x: float, y: float) -> bool:
        """Whether an animal may be here that the floor hides, wholly or in part."""
        plain = [t for t in self.animals() if not t.lost and (t.travel > WALKED or t.wholeness > WHOLE)]
        beside = any(math.dist(t.shape[:2], (x, y)) < self._body.length for t in plain)
        return len(self.walkers()) < len(self.places) and not beside

    def vouches_for(self, track: Track) -> bool:
        return track in self.places or not self.animals()

    def protected(self, now: float) -> list[Track]:
        """The tracks under which the floor must not be learned."""
        hopeful = [
            t for t in self.candidates if now - max(t.born_s, t.strode_s) < CANDIDACY_S or not self.animals()
        ]
        return self.animals() + hopeful

    def dismiss(self) -> list[Array]:
        """The outlines of candidates that have sat still while every animal walked about."""
        if not self.candidates or not self.full:
            return []
        walked_s = min(t.strode_s if t.travel > WALKED else -math.inf for t in self.animals())
        idle = [t for t in self.candidates if walked_s - t.strode_s > IDLE_S and t.travel < WALKED]
        self.candidates = [track for track in self.candidates if track not in idle]
        return [track.cover for track in idle]

    def review(
        self,
        missed: Sequence[Track],
        failed: Sequence[Track],
        spare: Sequence[Blob],
        now: float,
        step_s: float,
        settled: bool,
    ) -> None:
        """Take in the animals and the candidates that found no blob, and the blobs that found no track."""
        for track in missed:
            self._miss(track, now, settled)
        if failed:
            self.candidates = [track for track in self.candidates if track not in failed]
        if spare:
            self._nominate(spare, now)
        if self.candidates:
            self._promote(now, min(step_s, MOST_EVIDENCE_S), settled)
        self._trusting = False

    def _miss(self, track: Track, now: float, settled: bool) -> None:
        if track.lost:
            if track.covered and settled:  # The hand has gone, and so has the animal.
                track.state = State.ABSENT
            return
        track.missed += 1
        if track.camouflaged:  # Had it gone on, it would have come out on the other side.
            track.motion.see(*track.shape[:2], UNDER_CAMOUFLAGE * self._body.length)
        else:
            track.shape = track.expected()
        track.state, track.cover = State.PREDICTED, track.shape.outline(UNSEEN_COVER)
        track.blob, track.strode = None, 0.0
        unseen_s, patience_s = now - track.seen_s, CAMOUFLAGED_S if track.camouflaged else COAST_S
        if unseen_s > (patience_s if track.missed > BLINK else SLOW_COAST_S):
            # An animal goes under cover bit by bit; one that vanishes whole was taken.
            track.state = State.ABSENT if track.wholeness > WHOLE and settled else State.HIDDEN
            track.covered = not settled

    def _nominate(self, blobs: Sequence[Blob], now: float) -> None:
        body = self._body
        room = SPARE_CANDIDATES + sum(t is None or t.lost for t in self.places) - len(self.candidates)
        bar = PLAUSIBLE + LENIENCE * (self._trusting or not body.walked)
        bar = max([bar, *(track.misfit for track in self.animals() if not track.lost)])
        for blob in sorted(blobs, key=lambda blob: body.misfit(blob, body.coat))[: max(room, 0)]:
            if body.misfit(blob, body.coat) < bar:
                candidate = Track.on(blob, body, now)
                gaps = ((n, math.dist(t.shape[:2], blob.ellipse[:2])) for n, t in enumerate(self.places) if t)
                candidate.beside = {place for place, gap in gaps if gap < BESIDE * body.length}
                self.candidates.append(candidate)
        if self._trusting:
            for candidate in sorted(self.candidates, key=lambda track: -len(track.cover)):
                self._crowd(candidate, now)

    def _crowd(self, first: Track, now: float) -> None:
        """A recording may open on animals that touch: line up as many as the blob has room for."""
        blob, wanted = first.blob, len(self.places) - len(self.candidates)
        if blob is None:
            return
        count = min(int(blob.area / self._body.area + CROWD_OVERLAP), 1 + wanted)
        if count > 1:
            others = [Track.on(blob, self._body, now) for _ in range(count - 1)]
            for turn, track in enumerate([first, *others]):
                track.join_crowd(blob, (turn + 0.5) / count - 0.5, self._body)
                track.misfit = self._body.misfit(blob, self._body.coat, count)
            self.candidates += others

    def _promote(self, now: float, step_s: float, settled: bool) -> None:
        for candidate in sorted(self.candidates, key=lambda track: track.misfit):
            fade = math.exp(-step_s / CANDIDACY_S)  # Or noise would add up to a life.
            candidate.carried, candidate.fidgets = fade * candidate.carried, fade * candidate.fidgets
            place = self._vacancy(candidate) if self._is_proven(candidate, now + step_s, settled) else None
            if place is None and settled:
                place = self._outdone(candidate, step_s)
            if place is not None:
                unseated, self.places[place] = self.places[place], candidate
                self.candidates.remove(candidate)
                if unseated is not None and unseated.blob is not None:
                    unseated.born_s, unseated.lead, unseated.beside = unseated.seen_s, {}, {place}
                    self.candidates.append(unseated)

    def _is_proven(self, candidate: Track, until_s: float, settled: bool) -> bool:
        """It has moved; or the animals are well known, and it is new and their very image."""
        doubt = EASED if self._body.walked else 1.0
        signs = (abs(candidate.carried) / CARRIED, candidate.travel / TRAVELLED, candidate.fidgets / FIDGETS)
        moved = max(signs) > doubt and candidate.misfit < PLAUSIBLE
        lasted = until_s - candidate.born_s > FAMILIAR_S
        familiar = self._body.walked and candidate.misfit < VERY_LIKE and lasted
        if not settled:
            return familiar or (moved and candidate.misfit < UNSETTLED_MISFIT)
        return familiar or moved or self._trusting

    def _vacancy(self, candidate: Track) -> int | None:
        """The place of the nearest animal that is out of sight, or else an unused one."""
        gaps = {
            place: math.inf if track is None else math.dist(track.shape[:2], candidate.shape[:2])
            for place, track in enumerate(self.places)
            if track is None or track.lost or track.missed > BLINK
        }
        return min(gaps, key=gaps.__getitem__, default=None)

    def _outdone(self, candidate: Track, step_s: float) -> int | None:
        """The place of an animal that is not one, since the candidate walks more or looks more the part.

        A reflection never walks without its animal, and fits worse. The more an animal has walked, the
        more it takes to unseat it.
        """
        for place, track in enumerate(self.places):
            if track is None or track.lost:
                continue
            buried = (
                track.state is State.MERGED
                and track.wholeness < BURIED_WHOLENESS
                and track.exposed < BURIED_EXPOSURE
            )
            better = track.misfit - candidate.misfit + buried
            evidence = candidate.strode * min(max(1 + better, 0), 1) - 2 * track.strode * (not buried)
            evidence += LOOKS_RATE * step_s * (better - 1) if better > 1 and candidate.travel else 0
            candidate.lead[place] = max(
                candidate.lead.get(place, 0) * (1 - step_s / LEAD_MEMORY_S) + evidence, 0
            )
            # Of two things that were one blob, the one that walks off is the animal.
            standing = min(
                track.travel, WEAK_STANDING if buried or place in candidate.beside else FULL_STANDING
            )
            if candidate.lead[place] > LEAST_LEAD + standing / (1 + max(better, 0)) ** 2:
                return place
        return None
