from hypothesis import example, given, settings
from hypothesis import strategies as st

from cagewatch.formats.midlines import as_text, numbers_as_text

NUMBERS = st.floats() | st.floats(-2000, 2000).map(lambda x: round(x, 6)) | st.integers(-(2**63), 2**63)


@settings(derandomize=True, deadline=None)
@given(st.lists(NUMBERS, max_size=2))
@example([5e-05])
@example([1e15, -0.0])
@example([1e16])
def test_numbers_are_spelt_as_json_spells_them(numbers):
    assert numbers_as_text([numbers]) == as_text([numbers])
