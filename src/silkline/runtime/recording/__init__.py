"""Ending leases: link states, pages, duplicates, changes, traps and next visits."""
