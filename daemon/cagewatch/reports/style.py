"""How every figure looks: journal sizes, type and colours, and SVG whose text stays text."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple
from unicodedata import east_asian_width

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# The widths of one, one and a half, and two columns in most journals.
SINGLE_MM, MEDIUM_MM, DOUBLE_MM = 89.0, 120.0, 183.0
MM_PER_INCH = 25.4

# Okabe and Ito's palette, which colour-blind readers tell apart.
BLUE, ORANGE, GREEN, PINK = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
SKY, VERMILION, YELLOW, INK = "#56b4e9", "#d55e00", "#f0e442", "#1a1a1a"
PALETTE = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION, YELLOW, INK)
GREY = "#6b6b6b"
HEAT = "magma_r"  # Its lightness falls evenly, so it also reads in black and white.
DARK_PHASE = "#cfd8e8"
UNKNOWN: dict[str, Any] = {"facecolor": "#e4e4e4", "edgecolor": "#8f8f8f", "hatch": "//////", "linewidth": 0}
"""For a patch over what was not observed. Nothing else is hatched."""

LABEL_MM = 45.0

_SETTINGS = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 7,
    "axes.titlesize": 7,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.titlepad": 3,
    "text.parse_math": False,  # A name may hold dollar signs.
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    **{f"{axis}tick.major.width": 0.5 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    **{f"{axis}tick.major.pad": 2 for axis in "xy"},
    "lines.linewidth": 0.8,
    "patch.linewidth": 0.5,
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.borderpad": 0,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.4,
    "svg.fonttype": "none",
    "savefig.dpi": 300,
}
_NOT_TEXT = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class Illustration(NamedTuple):
    """A finished figure. Its file is named after `name`."""

    name: str
    caption: str
    svg: str
    width_mm: float


def plate(name: str, caption: str, draw: Callable[[], Figure]) -> Illustration:
    """Call `draw` in the house style, whatever the user's matplotlibrc says. Equal input gives equal SVG."""
    with (
        matplotlib.style.context(["default", _SETTINGS, {"svg.hashsalt": printable(name)}]),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The viewer's fonts draw the text, not ours.
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        figure, text = draw(), io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return Illustration(
        name, caption, _compact(text.getvalue()), round(figure.get_figwidth() * MM_PER_INCH, 1)
    )


def blank(width_mm: float, height_mm: float) -> Figure:
    return Figure((width_mm / MM_PER_INCH, height_mm / MM_PER_INCH))


def panel(figure: Figure, left_mm: float, top_mm: float, width_mm: float, height_mm: float) -> Axes:
    """Placed by hand, panels line up from one figure to the next, and are drawn in half the time."""
    across, down = figure.get_size_inches() * MM_PER_INCH
    return figure.add_axes(
        (left_mm / across, 1 - (top_mm + height_mm) / down, width_mm / across, height_mm / down)
    )


def text_mm(text: str) -> float:
    """A generous width for text, whichever font draws it."""
    return sum(
        2.5 if east_asian_width(letter) in "WF" else 1.8 if letter.isupper() else 1.35 for letter in text
    )


def printable(text: str) -> str:
    """Without the characters that XML or UTF-8 cannot hold."""
    return _NOT_TEXT.sub("\ufffd", text)


def label(name: str, width_mm: float = LABEL_MM) -> str:
    """A user's name for something, shortened in the middle to fit a figure. Tables give it whole."""
    short, half = name, min(len(name) // 2, int(width_mm))
    while text_mm(short) > width_mm and half > 1:
        half -= 1
        short = f"{name[:half]}…{name[-half:]}"
    return printable(short)


def _compact(svg: str) -> str:
    """Round paths to a hundredth of a point, let pictures scale smoothly, and drop ids that would repeat."""

    def shorten(path: re.Match[str]) -> str:
        return re.sub(r"(\.\d\d)\d+", r"\1", path[0]).replace(" \n", "")

    svg = re.sub(r'<path d="[^"]*"', shorten, svg[svg.index("<svg") :])
    svg = re.sub(r"\n +<", "\n<", svg)
    svg = svg.replace(' style="image-rendering:crisp-edges;image-rendering:pixelated"', "")
    return re.sub(r'<g id="\w+_\d+"|<g id="matplotlib[^"]*"', "<g", svg)
