"""Settings and strategies for hypothesis. It draws the same examples in every run, however busy the machine."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def seeded(examples, **more):
    quiet = [HealthCheck.too_slow]
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=quiet, **more
    )


def joined(pieces, most=12):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)
