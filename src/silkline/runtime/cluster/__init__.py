"""Which workers are alive, and which sites are whose."""
