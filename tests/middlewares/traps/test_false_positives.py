"""Deep, thin or repetitive sites that are not traps are crawled whole."""

import re

import pytest

from tests.middlewares.traps.sites import listing, notice, number_in, on_sqlite_alone, traps
from tests.support.local_web import article, link_list, page, words


@pytest.mark.parametrize("order", ["breadth", "depth", "graded"])
@on_sqlite_alone
def test_a_deep_archive_with_a_gap_is_no_trap(sim, order):
    def archive(path):
        n = number_in(path)
        if "read" in path:
            return page(path)
        items = [] if 30 < n < 85 else [f"/index.php?read={n}"]
        return listing("Archive", f"/index.php?page={min(n + 1, 110)}", *items)

    sim.otherwise = archive
    assert sum("read" in path for path in sim.restart(order=order).run()) == 57


def dated_archive(path):
    depth = path.count("/") - 2
    if path.endswith(".html"):
        return article(path)
    below = [[f"archive/{year}/" for year in range(2015, 2021)], range(1, 13), ["01", "15"], ["wanted.html"]][
        max(depth, 0)
    ]
    return listing(path, *(f"{path}{each}{'/' * (depth in (1, 2))}" for each in below))


def categories(path):
    n = number_in(path)
    if "wanted" in path:
        return article(path)
    return listing(
        path, *([f"/c/{k}" for k in range(1, 61)] if n == 0 else [f"/c/{100 + n}" if n < 100 else f"/wanted/{n}"])
    )


def first_pages_have_a_number(path):
    n, part = int(re.search(r"\d+", f"{path} 0")[0]), int(re.search(r"wanted=(\d)", f"{path} wanted=1")[1])
    onward = (
        [f"/thread/{n}?wanted={k}" for k in range(1, 2 if n < 15 else 4)]
        if n
        else [f"/thread/{k}" for k in range(1, 31)]
    )
    return article(f"{n} {part}", after=link_list(*onward))


def records_that_open_alike(path):
    n = number_in(path)
    texts = [f"The register of the court records under heading {k} that {words(f'{n} {k}', 25)}." for k in "abcdefgh"]
    return article(f"Case {n}", texts, after=link_list(f"/wanted/{min(n + 1, 150)}"))


def brief_products(path):
    n = number_in(path)
    if "wanted" in path:
        return article(words(path, 1), [f"Price: {10 + n % 80}.99. In stock."])
    return listing("Shop", f"/wanted/{n}", f"/shop?page={min(n + 1, 119)}")


@pytest.mark.parametrize(
    ("site", "count"),
    [
        (dated_archive, 144),
        (categories, 60),
        (first_pages_have_a_number, 62),
        (records_that_open_alike, 150),
        (brief_products, 120),
    ],
)
@pytest.mark.parametrize("order", ["breadth", "graded"])
@on_sqlite_alone
def test_a_real_site_is_crawled_whole(sim, site, count, order):
    sim.otherwise = site
    assert sum("wanted" in path for path in sim.restart(order=order).run()) == count


def test_thin_pages_that_one_index_lists_are_all_fetched(sim):
    paths = [f"/item/{n}" for n in range(120)]
    sim.web = {"/": listing("All", *paths)} | {path: notice(path, "In stock.", "/") for path in paths}
    assert len(sim.restart().run()) == 121
    assert not traps(sim)


@pytest.mark.parametrize("length", [3, 300])
def test_a_mirror_is_crawled_whole(sim, length):
    def site(path):
        n = number_in(path)
        return article(n, [words(n, length)], link_list(f"/{min(n + 1, 59)}"))

    sim.otherwise = site
    assert len(sim.restart(seeds=["http://a.test/0", "http://b.test/0"]).run()) == 120


@pytest.mark.parametrize("form", ["{}", "17000000000.{}", "a81f3c99e0.{}"])
def test_an_id_parameter_is_kept_although_many_ids_give_one_notice(sim, form):
    paths = [f"/read?id={form.format(n)}" for n in range(40)]
    sim.web = {"/": listing("All", *paths)}
    sim.otherwise = lambda path: article("Members only" if number_in(path) < 30 else path)
    assert set(paths) <= set(sim.restart().run())
