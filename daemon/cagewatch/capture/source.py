"""What a camera's `source` names, and how to open it."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from urllib.parse import parse_qsl

from cagewatch.arena import MAX_ANIMALS, MAX_WORMS
from cagewatch.errors import InputError

VIDEO_SUFFIXES = (
    *(".avi", ".flv", ".gif", ".h264", ".hevc", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov"),
    *(".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".nut", ".ts", ".webm", ".wmv", ".y4m"),
)
"""To pick videos out from among other files. One that is given as a video may have any name."""

GAITS = ("healthy", "impaired")
OPEN_PLATE = "worms-open"
PLATES = ("worms", OPEN_PLATE)
PLATE_WORMS = 10
SIMULATED = "simulated:"
SECRET_AHEAD = re.compile(r"(\?|(?:pass\w*|pwd)=).*", re.IGNORECASE | re.DOTALL)


class Kind(Enum):
    RECORDING = auto()
    RTSP = auto()
    V4L2 = auto()
    SIMULATED = auto()


def kind_of(address: str) -> Kind:
    if address.startswith(SIMULATED):
        return Kind.SIMULATED
    if address.startswith(("/dev/video", "/dev/v4l/")):
        return Kind.V4L2
    if address.startswith(("rtsp://", "rtsps://")):
        return Kind.RTSP
    if "://" in address:
        raise InputError(f"{scrubbed(address)}: of network streams, only rtsp:// and rtsps:// can be read.")
    return Kind.RECORDING


def scrubbed(address: str) -> str:
    """An address that is fit for logs. Cameras take passwords before the @, in the query and in the path."""
    if "://" not in address:
        return address
    scheme, _, rest = address.partition("://")
    user, at, place = rest.rpartition("@")
    if SECRET_AHEAD.search(user):  # The @ may be part of the secret, and then no part is known to be safe.
        return f"{scheme}://***"
    return f"{scheme}://{at and '***@'}" + SECRET_AHEAD.sub(r"\1***", place)


def simulated_cage(address: str) -> tuple[str, int, int]:
    """The gait or plate, seed and head count in an address such as `simulated:impaired?seed=3&animals=2`."""
    scene, _, query = address.removeprefix(SIMULATED).partition("?")
    options = dict(parse_qsl(query, keep_blank_values=True))
    usual, most = (PLATE_WORMS, MAX_WORMS) if scene in PLATES else (1, MAX_ANIMALS)
    seed, animals = options.pop("seed", "0"), options.pop("animals", str(usual))
    valid = scene in GAITS + PLATES and not options and seed.isdecimal() and animals.isdecimal()
    if not valid or not 1 <= int(animals) <= most:
        raise InputError(
            f"{address}: write simulated:healthy or simulated:impaired, or for a plate simulated:worms or "
            "simulated:worms-open, "
            f"and if you wish add ?seed=3&animals=2, with up to {most} animals."
        )
    return scene, int(seed), int(animals)


@dataclass(frozen=True)
class Source:
    """One camera or its stand-in. `docs/configuration.md` explains the fields; `str` gives a safe name."""

    address: str = field(repr=False)
    loop: bool = False
    fps: float | None = None
    size: tuple[int, int] | None = None
    pixel_format: str | None = None
    timeout_s: float = 5.0
    colour: bool = field(default=False, kw_only=True)
    """Decode its colour too, if it has any."""
    centred: bool = field(default=False, kw_only=True)
    """Centre a folder's pictures on a common canvas, and do not scale them."""
    label: str | None = field(default=None, kw_only=True)
    """The address as it was written, before any secret was filled in."""

    def __str__(self) -> str:
        return scrubbed(self.label or self.address)

    @property
    def kind(self) -> Kind:
        return kind_of(self.address)

    @property
    def is_camera(self) -> bool:
        """It sets its own pace, and may come back after a failure."""
        return self.kind in (Kind.RTSP, Kind.V4L2)
