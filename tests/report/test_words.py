import math

import pytest

from underload.report import words


@pytest.mark.parametrize(
    ("ms", "text"),
    [
        (0, "0 ms"),
        (0.01, "<0.1 ms"),
        (4.24, "4.2 ms"),
        (9.97, "10 ms"),
        (999.7, "1.00 s"),
        (30_040, "30.0 s"),
        (math.nan, "–"),
    ],
)
def test_duration(ms, text):
    assert words.duration(ms) == text


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [words.share(part) for part in (0, 0.001, 0.5, 0.999, 1)]
    assert shares == ["0%", "<1%", "50%", ">99%", "100%"]
