"""Runs a simulated crawl as `--watch` does."""


def watch(sim, seconds, frontiers=None):
    """Run for this many simulated seconds. Return each lease for a page, with its time."""
    leases, end = [], sim.now + seconds
    while sim.now < end:
        sleeps = []
        for frontier in frontiers or [sim.frontier]:
            if frontiers:
                sim.parts[frontier].upkeep.due_at = 0
            turn = sim.turn(frontier)
            assert turn.finish_reason is None
            leases += [(sim.now, lease) for lease in turn.leases if lease.link]
            sim.answer(turn.leases, frontier)
            sleeps.append(0 if turn.leases else turn.sleep)
        sim.now += max(min(sleeps), 0.02)
    sim.check_counts()
    return leases
