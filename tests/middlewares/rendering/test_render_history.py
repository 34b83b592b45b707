"""Deciding from past results whether a URL pattern is worth rendering."""

from silkline.content.shells import ShellGuess
from silkline.middlewares.rendering.render_history import RenderStats, is_worth_rendering
from silkline.stores.store import Store


def test_rendering_goes_on_while_it_adds_something():
    def renderings_in_vain(look, pattern):
        count = 0
        while is_worth_rendering(look, pattern, RenderStats()):
            pattern.add_result(False, 1.0)
            count += 1
        return count

    assert [renderings_in_vain(look, RenderStats()) for look in ShellGuess] == [8, 2, 0]
    assert [renderings_in_vain(ShellGuess.FULL, RenderStats(gains, at=1.0)) for gains in (1, 50)] == [3, 10]
    assert is_worth_rendering(ShellGuess.FULL, RenderStats(), site=RenderStats(gains=1, at=1.0))
    assert is_worth_rendering(ShellGuess.BLANK, RenderStats(), site=RenderStats(misses=99, at=1.0))
    assert [RenderStats(misses=2, at=1.0).gap(10, 1000, now) for now in (2.0, 1e6)] == [300, 3]


def test_render_stats_are_stored_and_unrendered_pages_are_counted_by_run(database):
    store = Store.open(database, "crawl")
    with store.write() as transaction:
        transaction.renderings.save(-7, {ShellGuess.FULL: (1, 2, 3.0)})
        for run in (1.5, 2.5, 2.5):
            transaction.renderings.add_unrendered(run, "Install it.")
    with store.read() as transaction:
        assert RenderStats(*transaction.renderings.history(-7)[ShellGuess.FULL]) == RenderStats(1, 2, 3.0)
        assert [transaction.renderings.unrendered(run) for run in (2.5, 3.5)] == [(2, "Install it."), (0, "")]
