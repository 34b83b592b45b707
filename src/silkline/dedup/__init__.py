"""Finding duplicates. Pure algorithms: no Scrapy, no SQL. They need numpy, so import them late."""
