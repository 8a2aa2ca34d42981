"""The events of an animal that is lost, or found."""

from collections.abc import Sequence

from cagewatch.values import Animal, Event


class Presence:
    def __init__(self) -> None:
        self._placed: dict[int, Animal] = {}

    def note(self, animals: Sequence[Animal], time_s: float, events: list[Event]) -> None:
        for animal in animals:
            last = self._placed.pop(animal.animal, None)
            if placed := animal.x_px is not None:
                self._placed[animal.animal] = animal
            if placed == (last is None):
                known = last or animal
                data = {"animal": animal.animal, "state": animal.state.value}
                place = {"x_px": known.x_px, "y_px": known.y_px}
                events.append(Event("found" if placed else "lost", time_s, data | place))
