"""What a camera's health says of dropped frames."""

from cagewatch.service.health import Health
from cagewatch.service.reports import Tracked


def test_an_overload_is_told_while_it_lasts_and_a_hiccup_is_not():
    health = Health(["cage"])
    health.state = "up"

    def track(frames):
        for frame in frames:
            health.count(Tracked("rack", frame, frame * 10**9 // 30, [], [], {}))
        return health.overload

    assert track([*range(100), *range(106, 600)]) is None
    assert track(range(600, 1200, 2)).startswith("50% of its frames are being dropped")
    assert track(range(1200, 1600)) is None
