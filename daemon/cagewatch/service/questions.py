"""The requests that a client may make besides replay, with their limits."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from cagewatch.behavior.lights import DAY_S
from cagewatch.errors import InputError
from cagewatch_client.protocol import MAX_ID

LONGEST_SPAN_DAYS = 92
LONGEST_NOTE = 1000
LONGEST_MAINTENANCE_MINUTES = 1440
LAST_TIME = 4e9  # In 2096.

Time = Annotated[float, Field(ge=0, le=LAST_TIME)]
Id = Annotated[int, Field(ge=0, le=MAX_ID)]
Kinds = Annotated[list[str], Field(max_length=64)]


class OfArena(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    arena: Annotated[str, Field(max_length=200)]


class OfSpan(OfArena):
    start: Time
    stop: Time

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not 0 < self.stop - self.start <= LONGEST_SPAN_DAYS * DAY_S:
            raise ValueError(f"stop must be after start, by at most {LONGEST_SPAN_DAYS} days")
        return self


class HistoryQuestion(OfSpan):
    ask: Literal["history"]
    heat: bool = True


class CsvQuestion(OfSpan):
    ask: Literal["csv"]
    table: Literal["minutes", "events", "positions"]
    after: Id | None = None


class EventsQuestion(OfArena):
    ask: Literal["events"]
    before: Id | None = None
    kinds: Kinds = []
    without: Kinds = []
    limit: Annotated[int, Field(ge=1, le=1000)] = 50


class ClipQuestion(OfArena):
    ask: Literal["clip"]
    time: Time


class Note(OfArena):
    ask: Literal["note"]
    text: Annotated[str, Field(max_length=LONGEST_NOTE)]

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.text.strip():
            raise ValueError("the note is empty")
        return self


class Switch(OfArena):
    ask: Literal["maintenance"]
    on: bool
    minutes: Annotated[float, Field(gt=0, le=LONGEST_MAINTENANCE_MINUTES)] = 60.0


Query = HistoryQuestion | CsvQuestion | EventsQuestion | ClipQuestion
Change = Note | Switch
QUESTION: TypeAdapter[Query | Change] = TypeAdapter(Annotated[Query | Change, Field(discriminator="ask")])


def parse(body: Mapping[str, Any]) -> Query | Change:
    try:
        return QUESTION.validate_python(body)
    except ValidationError as error:
        mistake = error.errors()[0]
        words = (*map(str, mistake["loc"][1:2]), mistake["msg"].removeprefix("Value error, "))
        raise InputError(f"The request is refused: {': '.join(words)}.") from None
