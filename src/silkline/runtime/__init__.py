"""A running crawl: leasing links, and recording what came of them."""
