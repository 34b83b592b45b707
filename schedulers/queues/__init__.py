"""Per-site queues: leases, priority levels, traffic types and the state of each link."""
