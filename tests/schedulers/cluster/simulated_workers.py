"""Helpers for simulated crawls with several workers."""

ONE_SITE = [f"http://a.test/{n}" for n in range(120)]


def join_workers(sim, size, machines=(), capacity=64, **options):
    sim.frontier = sim.join(capacity=capacity, machine=machines and machines[0], **options)
    workers = [
        sim.frontier,
        *(sim.join(capacity=capacity, machine=machines and machines[n], **options) for n in range(1, size)),
    ]
    sim.beat()
    return workers
