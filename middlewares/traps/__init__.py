"""Detects crawler traps, and holds their links back.

trap_rules.py says when a URL pattern is a trap. `TrapDetector` counts what each fetch yields, as a step of recording.
`TrapFilter` is the link hook that holds links back. Both act inside the transaction that records a fetch, and not
on requests, so that a held link never becomes a request and all workers agree on it.
"""
