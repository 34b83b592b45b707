"""The samples of a crawl's totals that the dashboard's charts are drawn from."""

from silkline.schedulers.progress_samples import ProgressSampler


def test_old_samples_are_thinned_and_one_worker_takes_each(sim):
    sim.restart()
    began, samplers = sim.now, [ProgressSampler(sim.store), ProgressSampler(sim.store)]

    def sample_at(*offsets):
        with sim.store.write() as transaction:
            for transaction.now in (began + offset for offset in offsets):
                for sampler in samplers:
                    sampler.take(transaction)
                    transaction.now += 0.01
            return [int(sample.at - began) for sample in transaction.samples.since(0)]

    assert sample_at(0, 10, 20, 60, 70) == [0, 0, 10, 20, 60, 70]  # each worker's first, and then one of the two
    assert sample_at(3600, 3610) == [0, 60, 3600, 3610]
    assert sample_at(2 * 86_400) == [0, 3600, 2 * 86_400]
    assert sample_at(31 * 86_400) == [2 * 86_400, 31 * 86_400]


def test_samples_get_rarer_with_more_sites(sqlite_sim):
    sqlite_sim.restart()
    sampler = ProgressSampler(sqlite_sim.store)
    with sqlite_sim.store.write() as transaction:
        transaction.sites.open(f"test.s{n}" for n in range(8000))
        for _ in range(9):
            sampler.take(transaction)
            transaction.now += 1
        assert [sample.at - sqlite_sim.now for sample in transaction.samples.since(0)] == [0, 4, 8]
