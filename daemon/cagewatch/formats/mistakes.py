"""Gathers what is wrong with a manifest and its files, so that one run lists it all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cagewatch.errors import InputError


class Mistakes:
    """Each line begins with `source`, if there is one."""

    def __init__(self, source: object = "") -> None:
        self._prefix, self._lines = f"{source}: " if source else "", list[str]()

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, mistake: str) -> None:
        self._lines.append(self._prefix + mistake)

    @contextmanager
    def noted(self, row: int | None = None) -> Iterator[None]:
        """An InputError ends the block, and is kept for later."""
        try:
            yield
        except InputError as error:
            for line in str(error).splitlines():
                self.add(line if row is None else f"row {row}: {line}")

    def raise_any(self) -> None:
        if self._lines:
            raise InputError("\n".join(self._lines))


def case_clashes(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each name that differs from an earlier one only in letter case, after that one."""
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(names):
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            yield first, name
