"""What the cells of a column mean: numbers, names and times, as people spell them."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NoReturn
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cagewatch.behavior.lights import DAY_S, HOUR_S
from cagewatch.errors import InputError
from cagewatch.values import Array

UNKNOWN = ("", "-", "--", "–", "—", ".", "?", "na", "n/a", "#n/a", "nan", "null", "none")  # noqa: RUF001
NO = ("", "0", "0.0", "0,0", "false", "no")
UNDECODED = "\N{REPLACEMENT CHARACTER}"
MAX_FRAME = 1e15
ENDLESS = 1e30  # Some trackers write the largest number there is for "unknown".
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$|^(?i:[+-]?inf(inity)?)$"
GROUPED = r"^[+-]?[1-9]\d{{0,2}}([{0}]\d{{3}})+([{1}]\d*)?$"
THOUSANDS_SPACE = "[ '’\u00a0\u202f](\\d{3})"  # noqa: RUF001
CLOCK = (
    r"(?:(?P<h>\d+):)?(?P<m>\d+):(?P<s>[0-5]?\d(?:[.,]\d+)?)"
    r" ?(?P<half>[AaPp][Mm])? ?(?P<zone>Z|UTC|[+-]\d\d(?::?\d\d)?)?$"
)
DURATION = r"^\+? ?(?:(?P<days>\d+) ?d(?:ays?)?,? )?" + CLOCK
DATE = r"^(?P<date>\d{1,4}[-/.]\d\d?[-/.]\d{1,4})(?:T|,? +)" + CLOCK
DATED_S = 1e8  # Three years. A later time counts from 1970.


@dataclass
class Spelling:
    """What earlier rows have shown of how a column is written."""

    mark: str | None
    day_first: bool | None = None


@dataclass(frozen=True)
class Cells:
    """Successive cells of one column."""

    array: pa.Array
    source: str
    column: str
    first_row: int
    spelling: Spelling

    def refuse(self, index: int, cause_and_remedy: str) -> NoReturn:
        cell = str(self.array[index].as_py() or "")[:60]
        raise InputError(
            f"{self.source}: row {self.first_row + index}, column {self.column}: {cell!r} {cause_and_remedy}"
        )

    def only(self, index: int) -> "Cells":
        return replace(self, array=self.array[index : index + 1], first_row=self.first_row + index)

    def numbers(self) -> Array:
        """Unknown is NaN."""
        if self.spelling.mark != "," or not _is_text(self.array):
            with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                return _floats(self.array)
        text = pc.replace_substring_regex(self._known(), THOUSANDS_SPACE, r"\1")
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        mark = self.spelling.mark = decimal_mark(text) or self.spelling.mark
        if mark is None and (at := _first(pc.match_substring_regex(text, r"^[+-]?\d+,\d{3}$"))) >= 0:
            self.refuse(at, "may have a decimal comma or a thousands comma. Write it with neither.")
        mark, other = (",", ".") if mark == "," else (".", ",")
        grouped = pc.match_substring_regex(text, GROUPED.format(other, mark))
        text = pc.replace_substring(
            pc.if_else(grouped, pc.replace_substring(text, other, ""), text), ",", "."
        )
        if (at := _first(pc.invert(pc.match_substring_regex(text, NUMBER)))) >= 0:
            self.refuse(at, "is not a number. Correct it, or leave the cell empty.")
        return _floats(text)

    def frames(self) -> Array:
        """As real numbers, so that unknown is NaN."""
        values = self.numbers()
        if (odd := (abs(values - np.rint(values)) > 0) | (abs(values) > MAX_FRAME)).any():
            self.refuse(int(odd.argmax()), "is not a frame's number. Correct it, or name times time_s.")
        return values

    def names(self) -> tuple[list[str], Array]:
        """The different texts, and which of them each cell has."""
        coded = pc.dictionary_encode(self._text().fill_null(""))
        texts = [normalize("NFC", text.strip()) for text in coded.dictionary.to_pylist()]
        codes = coded.indices.to_numpy()
        for code, text in enumerate(texts):
            if UNDECODED in text:
                self.refuse(int(np.argmax(codes == code)), "is not UTF-8. Save the file as CSV UTF-8.")
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        return [*places], np.array([places[text] for text in texts], int)[codes]

    def texts(self) -> list[str]:
        names, codes = self.names()
        return [names[code] for code in codes]

    def flags(self) -> Array:
        names, codes = self.names()
        return np.array([name.lower() not in NO for name in names], bool)[codes]

    @property
    def is_clock(self) -> bool:
        """Whether times are spelt out, and so have their own unit."""
        if not _is_text(self.array):
            return bool(pa.types.is_temporal(self.array.type))
        return any(":" in cell for cell in self.array.drop_null()[:20].to_pylist())

    def seconds(self) -> Array:
        """Of numbers or h:mm:ss.fff; or since 1970, of dates, which are local unless they have an offset."""
        if not self.is_clock:
            return self.numbers()
        if pa.types.is_duration(self.array.type):
            return _floats(self.array.cast(pa.duration("us"), safe=False).cast(pa.int64())) / 1e6
        text = self._known()
        dated = _first(pc.match_substring_regex(text, DATE)) >= 0
        parts = pc.extract_regex(text, DATE if dated else DURATION)
        if (at := _first(pc.and_(pc.is_valid(text), pc.is_null(parts)))) >= 0:
            self.refuse(at, "is not a time like the others. Write seconds, 0:01:30.5 or 2026-03-01 18:00:00.")
        part = dict(zip((field.name for field in parts.type), parts.flatten(), strict=True))
        hours, minutes, seconds = (_part(part[name]) for name in "hms")
        short = _mask(pc.equal(part["h"], ""))
        if dated:
            hours, minutes, seconds = np.where(short, [minutes, seconds, hours], [hours, minutes, seconds])
        elif short.any() and (short | np.isnan(hours)).all() and not np.nansum(seconds % 1):
            self.refuse(
                int(short.argmax()), "may be hours and minutes or minutes and seconds. Write h:mm:ss."
            )
        half = pc.utf8_lower(part["half"])
        hours = np.where(_mask(pc.not_equal(half, "")), hours % 12 + 12 * _mask(pc.equal(half, "pm")), hours)
        clock_s: Array = hours * HOUR_S + minutes * 60 + seconds
        if not dated:
            return clock_s + _part(part["days"]) * DAY_S  # type: ignore[no-any-return]
        within_s = clock_s % HOUR_S
        return self._hours_utc_s(part["date"], hours, part["zone"]) + within_s  # type: ignore[no-any-return]

    def _hours_utc_s(self, dates: pa.Array, hours: Array, zones: pa.Array) -> Array:
        """Each different hour is looked up once."""
        hour_texts = pa.array(hours, from_pandas=True).cast(pa.string())
        coded = pc.dictionary_encode(pc.binary_join_element_wise(dates, hour_texts, zones, " ").fill_null(""))
        codes, found = coded.indices.to_numpy(), [text.split(" ") for text in coded.dictionary.to_pylist()]
        days = {code: re.split("[-/.]", each[0]) for code, each in enumerate(found) if each[0]}
        for first, second, _ in days.values():
            if len(first) < 4 and max(int(first), int(second)) > 12 and self.spelling.day_first is None:
                self.spelling.day_first = int(first) > 12
        starts_s, firsts = np.full(len(found), np.nan), np.unique(codes, return_index=True)[1]
        for code, (first, second, third) in days.items():
            (date, hour, zone), at = found[code], int(firsts[code])
            day_first = "." in date if self.spelling.day_first is None else self.spelling.day_first
            if len(first) < 4 and first != second and not day_first and self.spelling.day_first is None:
                self.refuse(at, "may have the day or the month first. Write dates as 2026-03-01.")
            year, month, day = (first, second, third) if len(first) == 4 else (third, first, second)
            if len(first) < 4 and day_first:
                month, day = day, month
            try:
                moment = datetime.fromisoformat(
                    f"{year if len(year) == 4 else '20' + year}-{month:0>2}-{day:0>2}T{hour:0>2}:00"
                    + zone.replace(str(UTC), "Z")
                )
                starts_s[code] = moment.timestamp()
            except (ValueError, OverflowError):
                self.refuse(at, "is not a date. Write dates as 2026-03-01 18:00:00.")
            if starts_s[code] != moment.replace(fold=1).timestamp():
                self.refuse(at, "is in an hour when the clocks changed. Add offsets, such as +01:00.")
        return starts_s[codes]  # type: ignore[no-any-return]

    def _text(self) -> pa.Array:
        try:
            return self.array.cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            self.refuse(0, "is neither text nor a number. Export the table with one value in each cell.")

    def _known(self) -> pa.Array:
        text = pc.utf8_trim_whitespace(self._text())
        return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(UNKNOWN)), None, text)


def decimal_mark(cells: pa.Array) -> str | None:
    """The mark that most cells have where it cannot set off thousands."""
    counts = {}
    for mark, other in (".,", ",."):
        has = pc.match_substring_regex(cells, rf"^[+-]?[\d{other}]*[{mark}]\d+([eE][+-]?\d+)?$")
        sure = pc.and_not(has, pc.match_substring_regex(cells, GROUPED.format(mark, other)))
        counts[mark] = pc.sum(sure).as_py() or 0
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _is_text(array: pa.Array) -> bool:
    return bool(pa.types.is_string(array.type) or pa.types.is_large_string(array.type))


def _floats(array: pa.Array) -> Array:
    values: Array = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.where(infinite, np.nan, values) if (infinite := abs(values) > ENDLESS).any() else values


def _part(texts: pa.Array) -> Array:
    """A part of a time that is left out is 0."""
    return _floats(pc.utf8_lpad(pc.replace_substring(texts, ",", "."), 1, "0"))


def _mask(flags: pa.Array) -> Array:
    return np.asarray(flags.fill_null(False))


def _first(flags: pa.Array) -> int:
    """-1 if there is none."""
    return int(pc.index(flags, True).as_py())
