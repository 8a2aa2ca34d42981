"""One fixed-point step on the energy of large-displacement flow, by red-black over-relaxation.

E(w) = Ψ(|I2(x + w) - I1(x)|²) + GRADIENT Ψ(|∇I2(x + w) - ∇I1(x)|²)
       + SMOOTHNESS Ψ(|∇u|² + |∇v|²) + MATCH weight Ψ(|w - shift|²),      Ψ(s²) = √(s² + ε²)
"""

import cv2
import numpy as np

from cagewatch.motion.ldof_matches import Matches
from cagewatch.values import Array

GRADIENT, SMOOTHNESS, MATCH = 3.0, 12.0, 30.0  # Beside brightness constancy, in grey levels.
GREY_EPSILON, FLOW_EPSILON, MATCH_EPSILON = 1.0, 0.05, 1.0  # A match is no more exact than a pixel.
SWEEPS, OVER_RELAXATION = 5, 1.7


def slopes(picture: Array) -> tuple[Array, Array]:
    across, down = (
        cv2.Sobel(picture, cv2.CV_32F, *order, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE)
        for order in ((1, 0), (0, 1))
    )
    return across, down


def relax(before: Array, warped: Array, in_view: Array, flow: Array, matches: Matches) -> Array:
    """A better `flow` (2, H, W), given the second picture as that flow has `warped` it onto the first.

    The width must be odd. Pixels that are not `in_view` in the second picture follow their neighbours.
    """
    change = warped - before
    x, y = slopes(before)
    (xx, xy), (_, yy), (xt, yt) = slopes(x), slopes(y), slopes(change)
    bright = in_view / np.sqrt(change * change + GREY_EPSILON**2)
    edge = GRADIENT * in_view / np.sqrt(xt * xt + yt * yt + GREY_EPSILON**2)
    # The Euler-Lagrange equations of each pixel: [uu uv; uv vv] w - smoothness = pull.
    bright_x, bright_y, shear = bright * x, bright * y, xy * xy
    uu = bright_x * x + edge * (xx * xx + shear)
    vv = bright_y * y + edge * (yy * yy + shear)
    uv = bright_x * y + edge * xy * (xx + yy)
    pull = -np.stack(
        [bright_x * change + edge * (xx * xt + xy * yt), bright_y * change + edge * (xy * xt + yy * yt)]
    )
    columns, rows = matches.places.T
    off = matches.shifts.T - flow[:, rows, columns]
    hold = MATCH * matches.weights / np.sqrt((off * off).sum(axis=0) + MATCH_EPSILON**2)
    uu[rows, columns] += hold
    vv[rows, columns] += hold
    pull[:, rows, columns] += hold * off
    pull[0] += uu * flow[0] + uv * flow[1]
    pull[1] += uv * flow[0] + vv * flow[1]
    return _solve(uu.ravel(), uv.ravel(), vv.ravel(), pull.reshape(2, -1), flow)


def _links(flow: Array) -> Array:
    """How firmly each pixel is tied to the one on its left, right, top and bottom, as (4, H * W)."""
    links = np.zeros((4, *flow.shape[1:]), np.float32)
    for axis, ahead, behind in ((2, links[1, :, :-1], links[0, :, 1:]), (1, links[3, :-1], links[2, 1:])):
        step = np.square(np.diff(flow, axis=axis))
        ahead[:] = behind[:] = SMOOTHNESS / np.sqrt(step[0] + step[1] + FLOW_EPSILON**2)
    return links.reshape(4, -1)


def _solve(uu: Array, uv: Array, vv: Array, pull: Array, flow: Array) -> Array:
    """With an odd width, the red pixels are the even ones of the flat picture and the black ones the odd.

    Each colour is kept in an array of its own, so that every sum runs over unbroken memory.
    """
    width, links = flow.shape[2], _links(flow)
    total = links.sum(axis=0)
    uu, vv = uu + total, vv + total
    gain = OVER_RELAXATION / (uu * vv - uv * uv)
    terms = links, pull, np.stack([vv, uu]) * gain, uv * gain
    flat = flow.reshape(2, -1).copy()
    colours = [[np.ascontiguousarray(term[..., colour::2]) for term in terms] for colour in (0, 1)]
    padded = np.zeros((2, 2, len(total) // 2 + 2 * width), np.float32)
    own = [padded[colour, :, width : width + len(total[colour::2])] for colour in (0, 1)]
    own[0][:], own[1][:] = flat[:, ::2], flat[:, 1::2]
    for _ in range(SWEEPS):
        for colour, (ties, force, straight, crossed) in enumerate(colours):
            force = force.copy()
            for tie, offset in zip(ties, (-1, 1, -width, width), strict=True):
                start = width + (colour + offset) // 2
                force += tie * padded[1 - colour, :, start : start + len(tie)]
            own[colour] *= 1 - OVER_RELAXATION
            own[colour] += straight * force
            own[colour] -= crossed * force[::-1]
    flat[:, ::2], flat[:, 1::2] = own
    return flat.reshape(flow.shape)
