"""Settings under which hypothesis draws the same examples in every run, however busy the machine."""

from hypothesis import HealthCheck, settings


def seeded(examples, **more):
    quiet = [HealthCheck.too_slow]
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=quiet, **more
    )
