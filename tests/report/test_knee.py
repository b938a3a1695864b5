import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from underload.errors import UnderloadError
from underload.report.knee import knee


@pytest.mark.parametrize(
    ("xs", "ys", "expected"),
    [
        pytest.param([5, 10, 20, 40], [50, 100, 101, 99], 10, id="levels off"),
        pytest.param([1, 2, 5], [190, 340, 325], 2, id="peaks"),
        pytest.param([10, 20, 30, 40], [5, 5, 6, 90], 30, id="takes off"),
        pytest.param([50, 100, 300, 500], [90, 100, 0, 0], 100, id="collapses"),
        pytest.param([40, 5, 20, 10], [99, 50, 101, 100], 10, id="out of order"),
        pytest.param([5, 10, 20, 40], [50, 100, math.nan, 99], 10, id="a point is missing"),
        pytest.param([1, 2, 4, 8], [10, 21, 39, 80], None, id="straight"),
        pytest.param([1, 2, 4, 8], [100, 108, 97, 101], None, id="flat"),
        pytest.param([1, 2, 4], [0, 0, 0], None, id="zero"),
        pytest.param([1, 2], [1, 100], None, id="two points"),
    ],
)
def test_knee(xs, ys, expected):
    assert knee(xs, ys) == expected


@settings(derandomize=True, max_examples=50, database=None)
@given(st.integers(2, 14), st.floats(0.001, 1000))
def test_a_ceiling_is_found_whatever_the_unit(ceiling, unit):
    xs = range(1, 21)
    assert knee(xs, [min(x, ceiling) * unit for x in xs]) == ceiling


def test_uneven_lists_are_refused():
    with pytest.raises(UnderloadError, match="one y for each x"):
        knee([1, 2, 3], [1, 2])
