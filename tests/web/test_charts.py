"""From progress samples to charts."""

from silkline.model.links import State, Traffic
from silkline.stores.sample_log import ProgressSample
from silkline.web.charts import brief, charts_of, round_ceiling
from silkline.web.history import steps_between


def sample(at, run, stored):
    states = dict.fromkeys(State, 0) | {"stored": stored}
    return ProgressSample(at, run, stored, 0.5, states, dict.fromkeys(Traffic, 0) | {"Update-CHK": stored}, None)


SAMPLES = [sample(*each) for each in [(0, 0, 0), (10, 0, 100), (30, 30, 40), (35, 30, 60), (40, 30, 60)]]


def test_rates_are_right_over_gaps_between_runs_and_after_an_edit():
    steps = steps_between(SAMPLES, 0, 40)
    assert [step["pages_a_second"] for step in steps] == [10, 0, 0, 2]
    assert [step["states"]["stored"] for step in steps] == [100, 100, 40, 60]


def test_fewer_than_two_samples_make_no_step():
    assert steps_between(SAMPLES[:1], 0, 40) == steps_between([], 0, 40) == []


def test_charts_have_ticks_lines_and_figures():
    charts = charts_of(steps_between(SAMPLES, 0, 40))
    assert charts["pages"].ticks == ["10", "5", "0"]
    assert charts["pages"].series[0].line == "M0.0,0.0 12.5,0.0 37.5,100.0 62.5,100.0 87.5,80.0 100.0,80.0"
    assert [(each.name, each.figure) for name in ("harvest", "traffic") for each in charts[name].series] == [
        ("overall", "50%"),
        ("Update-CHK", "100%"),
    ]


def test_axis_numbers_are_short_and_round():
    assert list(map(brief, [0, 0.00123, 0.5, 12.34, 999.9, 1_250_000])) == ["0", "0.0012", "0.5", "12.3", "1k", "1.25M"]
    assert list(map(round_ceiling, [0, 1, 7, 101])) == [2, 1, 8, 120]
