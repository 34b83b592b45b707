"""PageRank, HITS and SimRank."""
