"""Midlines in a blob of worms that coil, touch, cross or lie side by side.

Dynamic programming over place and direction proposes paths of about a worm's length that stay within the
blob, bend little and run along its edges and seams. The set of them that explains the blob best is kept,
and what each leaves unexplained prompts further proposals. Points are complex numbers, x + iy.
"""

import cv2
import numpy as np

from cagewatch.tracking.worms.ribbon import FILL, spaced
from cagewatch.values import MIDLINE_POINTS, Array

WIDTH = 4.0  # Cells across a worm, in the picture that is searched.
STRIDE = 4.0  # Cells from one joint of a path to the next.
DIRECTIONS = 24
TURNS = np.arange(-4, 5)  # At a joint, in directions: the tightest bend is round a worm's own width.
# Scores are in strides' worth of body explained.
BENDING = (0.035 * TURNS**2).astype(np.float32)
EDGE = 0.5  # For a stride with agar on both sides.
TIP = 0.7  # For an end with agar ahead.
STRETCH = 12.0  # Times the squared share by which a length is unusual.
PRICE = 0.25  # Of one more worm, as a share of a whole one.
FORM = 0.6  # The weight of edges, tips and bends, once the area that a path explains is known.
LENGTHS = np.array((0.75, 0.88, 1, 1.15))  # Those tried, to the usual one.
LARGEST = 40  # Worms' worth of area. A larger heap shows too little of any of them.
NEVER = -1e4
SMALLEST = 0.4  # Worms' worth of area.
WITHIN = 0.3  # The grade, from 0 to 1, of the cells that a joint may lie on.
CLAIMED = 0.9  # Of a stride's reward is lost where another worm lies.
NEAR = 0.8  # Widths from a line, within which cells draw it to their middle.
FEW_PATHS = 5  # Among fewer, any two may be exchanged together; among more, only two that overlap.
RIVALS = 60  # The best paths, whose pairs are tried in an exchange.

_HEADINGS = np.exp(2j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS)
_STRIDES = np.round(STRIDE * _HEADINGS)
_DISC = (np.arange(-2, 3) + 1j * np.arange(-2, 3)[:, None]).ravel()
_MARGIN = 8


def untangle(body: Array, length: float, width: float) -> list[tuple[Array, Array]]:
    """Points and widths of each worm, taking all to be of about the given size."""
    zoom = WIDTH / width
    scaled = cv2.resize(body, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    picture = np.pad(scaled, _MARGIN).astype(np.float32) / 255
    if not SMALLEST < np.count_nonzero(picture > 0.5) / (FILL * length * zoom * WIDTH) < LARGEST:
        return []
    blob = _Blob(picture, length * zoom)
    paths = blob.propose(np.zeros((0, len(blob.places)), np.float32))
    if not len(paths):
        return []
    cover, worth = blob.judge(paths)
    chosen = _choose(cover, worth, blob.gain, np.zeros(0, int))
    # Each half of those chosen is in turn taken as given, so that a poor partner can be bettered.
    halves = [chosen[0::2], chosen[1::2]] if len(chosen) > 1 else []
    paths = np.vstack([paths, *(blob.propose(cover[given]) for given in (*halves, chosen))])
    more_cover, more_worth = blob.judge(paths[len(worth) :])
    chosen = _choose(np.vstack((cover, more_cover)), np.append(worth, more_worth), blob.gain, chosen)
    lines = blob.centred(np.array([spaced(path) for path in paths[chosen]])) if len(chosen) else ()
    widths = width * _profile(MIDLINE_POINTS)
    return [((line + (0.5 - _MARGIN) * (1 + 1j)) / zoom - 0.5 - 0.5j, widths) for line in lines]


def _profile(count: int) -> Array:
    """Widths along a worm, to that of its trunk."""
    return 0.25 + 0.75 * np.sqrt(1 - np.linspace(-1, 1, count) ** 2) ** 1.2


class _Blob:
    """The states of the search: a joint on one of the blob's cells, reached by a stride in some direction."""

    def __init__(self, picture: Array, length: float) -> None:
        self._picture, self._length = picture, length
        rows, columns = np.nonzero(picture > WITHIN)
        self.places = columns + 1j * rows
        count = len(rows)
        self._numbers = np.full(picture.size, count)  # One past the last stands for all of the agar.
        self._numbers[self._flat(self.places)] = np.arange(count)
        self._levels = picture[rows, columns]
        self.gain = np.minimum(2 * self._levels - 0.6, 1) / (WIDTH * STRIDE)
        self._before = self._numbers[self._flat(self.places) - self._flat(_STRIDES)[:, None]]
        ahead, across = _HEADINGS[:, None], 1j * _HEADINGS[:, None]
        middle = self.places - _STRIDES[:, None] / 2

        def beside(cells: float) -> Array:
            return np.array([self._at(picture, middle + side * cells * across) for side in (-1, 1)])

        core = np.minimum(self._at(picture, middle), beside(0.3 * WIDTH).mean(0) + 0.15)
        flanks = np.minimum(beside(0.55 * WIDTH), beside(0.75 * WIDTH)).mean(0)
        self._filled = (core + self._levels - 1).astype(np.float32)
        self._edged = (EDGE * np.sqrt(np.clip(core - flanks, 0, 1))).astype(np.float32)
        self._ending = TIP * (1 - self._at(picture, self.places + 2.5 * ahead))
        self._strides = max(4, round(length / STRIDE))

    def _flat(self, points: Array) -> Array:
        return (np.rint(points.imag) * self._picture.shape[1] + np.rint(points.real)).astype(np.intp)

    @staticmethod
    def _at(picture: Array, points: Array) -> Array:
        return cv2.remap(
            picture, points.real.astype(np.float32), points.imag.astype(np.float32), cv2.INTER_LINEAR
        )

    def propose(self, given: Array) -> Array:
        """Joints of the best paths that end in each part of the blob, given what other worms cover.

        A short path repeats its last joint.
        """
        claimed = given.max(0, initial=0)
        ending = self._ending * (1 - claimed)
        best = self._search(claimed, ending)
        return self._traced_back(best, self._ends(best, ending))

    def _search(self, claimed: Array, ending: Array) -> Array:
        """The best score of a path, by its number of strides and its last direction and cell."""
        count, longest = len(self.places), round(LENGTHS[-1] * self._strides)
        free = 1 - CLAIMED * (claimed + np.append(claimed, 0)[self._before]) / 2
        reward = np.minimum(self._filled, self._filled * free) + self._edged * free
        best = np.full((longest + 1, DIRECTIONS, count + 1), NEVER, np.float32)
        best[0, :, :-1] = np.roll(ending, DIRECTIONS // 2, 0)
        wrapped = np.arange(TURNS[0], DIRECTIONS + TURNS[-1]) % DIRECTIONS
        source = self._before + (count + 1) * np.arange(DIRECTIONS)[:, None]
        for stride in range(longest):
            around, turned = best[stride, wrapped], best[stride].copy()
            for k in range(TURNS[-1]):
                either = np.maximum(around[k : k + DIRECTIONS], around[len(TURNS) - 1 - k :][:DIRECTIONS])
                np.maximum(turned, either - BENDING[k], out=turned)
            best[stride + 1, :, :-1] = turned.take(source) + reward
        return best

    def _ends(self, best: Array, ending: Array) -> Array:
        """Strides, direction and cell of the best ends: for each length, one to a square a worm wide."""
        most = min(100, 6 + len(self.places) // 20)
        squares = self._flat(np.floor(self.places.real / WIDTH) + 1j * np.floor(self.places.imag / WIDTH))
        sizes = np.unique(np.round(self._strides * LENGTHS).astype(int))
        ends = []
        for size in sizes:
            total = best[size, :, :-1] + ending
            score = total.max(0)
            order = np.argsort(-score)
            cells = order[np.sort(np.unique(squares[order], return_index=True)[1])][:most]
            cells = cells[score[cells] > NEVER / 2]
            ends.append(np.stack((np.full(len(cells), size), total[:, cells].argmax(0), cells)))
        return np.hstack(ends)

    def _traced_back(self, best: Array, ends: Array) -> Array:
        left, heading, cell = ends
        joints = [cell]
        for _ in best[1:]:
            cell = np.where(left > 0, self._before[heading, cell], cell)
            left = np.maximum(left - 1, 0)
            options = (heading[:, None] + TURNS) % DIRECTIONS
            heading = (
                heading + TURNS[(best[left[:, None], options, cell[:, None]] - BENDING).argmax(1)]
            ) % DIRECTIONS
            joints.append(cell)
        return self.places[np.transpose(joints)]

    def judge(self, paths: Array) -> tuple[Array, Array]:
        """The cells that each path's body covers, and its score if it were alone."""
        count, rows = len(self.places), np.arange(len(paths))[:, None]
        steps = np.diff(paths)
        real = steps != 0
        strides = real.sum(1)
        share = np.linspace(0, 1, 3 * self._strides)
        at = share * (strides[:, None] - 1e-6)
        points = paths[rows, at.astype(int)] + steps[rows, at.astype(int)] * (at % 1)
        point, offset = np.nonzero(np.abs(_DISC) <= WIDTH / 2 * _profile(len(share))[:, None] + 0.05)
        cells = self._numbers[self._flat(points)[:, point] + self._flat(_DISC)[offset]]
        cover = np.zeros((len(paths), count + 1), np.float32)
        cover[rows, cells] = 1
        spilled = (cells == count).mean(1) * strides * FILL
        heading = np.rint(np.angle(-steps) / (2 * np.pi) * DIRECTIONS).astype(int) % DIRECTIONS
        joints = self._numbers[self._flat(paths)]
        edges = (self._edged[heading, joints[:, :-1]] * real).sum(1)
        last = (heading[rows[:, 0], strides - 1] + DIRECTIONS // 2) % DIRECTIONS
        tips = self._ending[heading[:, 0], joints[:, 0]] + self._ending[last, joints[:, -1]]
        turns = np.angle(steps[:, 1:] * steps[:, :-1].conj()) * real[:, 1:] * DIRECTIONS / (2 * np.pi)
        bending = BENDING[TURNS == 1] * (turns**2).sum(1)
        unusual = STRETCH * (np.abs(steps).sum(1) / self._length - 1) ** 2
        cover = cover[:, :-1]
        explained = cover @ self.gain
        worth = explained - spilled + FORM * (edges + tips - EDGE * strides - bending) - unusual
        return cover, worth - PRICE * FILL * self._strides

    def centred(self, lines: Array) -> Array:
        """Move each line sideways to the middle of the cells that are nearer to it than to any other."""
        for _ in range(3):
            points = lines.ravel()
            distances = np.abs(self.places[:, None].astype(np.complex64) - points.astype(np.complex64))
            nearest = distances.argmin(1)
            offsets = self.places - points[nearest]
            weights = self._levels**2 * (np.abs(offsets) < NEAR * WIDTH)
            normals = 1j * np.exp(1j * np.angle(np.gradient(lines, axis=1)))
            aside = (offsets * normals.ravel()[nearest].conj()).real
            pull, mass = (
                cv2.blur(np.bincount(nearest, w, points.size).reshape(lines.shape), (3, 1))
                for w in (weights * aside, weights)
            )
            lines[:, 1:-1] = (lines[:, :-2] + 4 * lines[:, 1:-1] + lines[:, 2:]) / 6
            lines = lines + normals * pull / (mass + 1)
        return np.array([spaced(line) for line in lines])


def _choose(cover: Array, worth: Array, gain: Array, chosen: Array) -> Array:
    """The best set of paths that exchanging up to two at a time leads to. A cell is explained only once."""
    shared = np.pad((cover * gain) @ cover.T, (0, 1))  # The last path stands for none.
    none = len(worth)
    worth, kept = np.append(worth, 0), [int(path) for path in chosen]
    for _ in range(3 * LARGEST):
        pairs = [
            (a, b) for i, a in enumerate(kept) for b in kept[:i] if shared[a, b] > 0 or len(kept) < FEW_PATHS
        ]
        for out in [(none, none), *((a, none) for a in kept), *pairs]:
            rest = [path for path in kept if path not in out]
            adds = worth - shared[rest].sum(0)
            adds[rest] = NEVER
            few = np.append(np.argsort(-adds)[:RIVALS], none)
            both = adds[few, None] + adds[few] - shared[np.ix_(few, few)]
            i, j = np.unravel_index(both.argmax(), both.shape)
            if both[i, j] > adds[out[0]] + adds[out[1]] - shared[out] + 1e-3:
                kept = rest + [int(path) for path in {few[i], few[j]} if path != none]
                break
        else:
            break
    return np.array(kept, int)
