"""Answers the set-up page, for a recording or for a running daemon."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import Field, ValidationError

from cagewatch.config import Config
from cagewatch.config.arenas import MAX_ARENAS
from cagewatch.config.fields import Section
from cagewatch.errors import InputError
from cagewatch.formats.file_names import legible
from cagewatch.service.control import ask
from cagewatch.setup.config_file import ConfigFile
from cagewatch.setup.edits import DrawnArena
from cagewatch.setup.layout import layout_of

if TYPE_CHECKING:
    from cagewatch.setup.footage import Footage

MAX_SECTIONS = 10 * MAX_ARENAS
Side = Annotated[int, Field(ge=1, le=16_384)]


class Drawing(Section):
    version: str
    arenas: list[DrawnArena] = Field(max_length=MAX_SECTIONS)
    camera: str
    """The one that is shown."""
    sizes: dict[str, tuple[Side, Side]] = Field(default_factory=dict)
    """The width and height of each camera's picture that the page has seen."""


class FrameWish(Section):
    frame: Annotated[int, Field(ge=0)]
    drawing: Drawing | None = None
    """Without one, nothing is tracked."""


Asked = TypeVar("Asked", Drawing, FrameWish)


class Editor:
    """Without `footage`, the file is a daemon's, and that is asked to take up what is saved."""

    def __init__(self, file: ConfigFile, footage: "Footage | None" = None) -> None:
        self._file, self._footage = file, footage

    def read(self) -> dict[str, Any]:
        loaded, footage = self._file.read(), self._footage
        return {
            "file": legible(self._file.path.name),
            "version": loaded.version,
            "arenas": [arena.model_dump() for arena in loaded.arenas],
            "cameras": list(loaded.config.cameras),
            "video": footage
            and {"name": legible(footage.path.name), "frames": footage.frames, "camera": footage.camera},
        }

    def check(self, request: bytes) -> dict[str, Any]:
        drawing = _parsed(Drawing, request)
        return layout_of(self._tried(drawing)[1], drawing.camera, drawing.sizes.get(drawing.camera))

    def save(self, request: bytes) -> dict[str, Any]:
        drawing, before = _parsed(Drawing, request), self._file.read().config
        text, config = self._tried(drawing)
        if mistakes := config.model_mistakes():
            raise InputError("\n".join(mistakes))
        self._file.write(drawing.version, text)
        taken, words = (True, self._next_step(config)) if self._footage else _reloaded(before, config)
        return {**self.read(), "taken": taken, "words": words}

    def frame(self, request: bytes) -> dict[str, Any]:
        wish = _parsed(FrameWish, request)
        if self._footage is None:
            raise InputError("this page shows live pictures. For a recording, run `cagewatch setup`.")
        if wish.drawing is None:
            return self._footage.picture(wish.frame)
        return self._footage.tracked(wish.frame, self._tried(wish.drawing)[1].arenas_of(self._footage.camera))

    def _tried(self, drawing: Drawing) -> tuple[str, Config]:
        text, config = self._file.tried(drawing.version, drawing.arenas)
        for camera, size in drawing.sizes.items():
            for arena in config.arenas_of(camera):
                arena.mask(*size)
        return text, config

    def _next_step(self, config: Config) -> str:
        words = "Give it to track and measure with --config."
        return f"{words} A daemon takes it up at its next reload." if config.cameras else words


def _reloaded(before: Config, config: Config) -> tuple[bool, str]:
    """Whether the daemon took the file up, and a sentence on that."""
    try:
        outcome: Mapping[str, list[str]] = ask(config.daemon.control_path, "reload")
    except InputError as error:
        return False, f"The daemon has not taken it up: {error}"
    if cameras := outcome["added"] + outcome["changed"]:
        return True, f"The daemon has taken it up, for {', '.join(cameras)}."
    if before.model_dump() == config.model_dump():
        return True, "The daemon has these settings already."
    return False, "The daemon found nothing to change. Does it run another file, or with --animals?"


def _parsed(kind: type[Asked], request: bytes) -> Asked:
    try:
        return kind.model_validate_json(request)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"the request's {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
