"""What is worth fetching, and when. Pure algorithms: no Scrapy, no SQL, no clock."""
