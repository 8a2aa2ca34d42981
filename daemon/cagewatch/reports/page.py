"""A page of text, tables and figures, as one HTML file that needs nothing else, and its figures as files."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import jinja2

from cagewatch.errors import InputError
from cagewatch.formats.atomic import Draft
from cagewatch.reports.style import Illustration, printable

UNKNOWN = "\N{EN DASH}"
NAME_CHARACTERS = 60  # At four bytes each, still a legal file name.


class Table(NamedTuple):
    """The first cell of a row names it. A row of one cell is a heading for those below."""

    caption: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int = 1
    """So many columns, from the left, hold words and not numbers."""


class Headline(NamedTuple):
    headline: str


Block = str | Headline | Table | Illustration
"""Text is a paragraph, and never markup."""


class Section(NamedTuple):
    title: str
    blocks: Sequence["Block | Section"]


class Page(NamedTuple):
    title: str
    summary: str
    sections: Sequence[Section]


def number(value: float, decimals: int = 0) -> str:
    """For a table. Unknown is a dash."""
    return f"{value:z.{decimals}f}".replace("-", "\N{MINUS SIGN}") if math.isfinite(value) else UNKNOWN


def html(page: Page) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__ or "", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return templates.get_template("page.html").render(page=page, version=version("cagewatch"))


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Name a folder that you can write to.") from None


def write_page(page: Page, draft: Draft, figures: Path) -> list[Path]:
    """Publish the page through its draft, and its figures into a folder. Returns the figures' files."""
    make_folder(figures)
    with ExitStack() as stack:
        drafts = []
        for name, each in _named(_plates(page.sections)):
            drafts.append(stack.enter_context(Draft(figures / name)))
            drafts[-1].path.write_text(each.svg, encoding="utf-8")
        draft.path.write_text(html(page), encoding="utf-8")
        written = [each.publish() for each in drafts]
    draft.publish()
    return written


def _plates(blocks: Sequence[Block | Section]) -> Iterator[Illustration]:
    for block in blocks:
        if isinstance(block, Illustration):
            yield block
        elif isinstance(block, Section):
            yield from _plates(block.blocks)


def _named(plates: Iterator[Illustration]) -> Iterator[tuple[str, Illustration]]:
    """File names of letters and digits, which differ even where the file system ignores case."""
    taken = set()
    for each in plates:
        name = stem = re.sub(r"\W+", "-", each.name)[-NAME_CHARACTERS:].strip("-")
        copy = 1
        while name.casefold() in taken:
            copy += 1
            name = f"{stem}-{copy}"
        taken.add(name.casefold())
        yield f"{name}.svg", each
