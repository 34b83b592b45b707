"""Reading a fetched page. Pure functions: no Scrapy, no SQL, no clock."""
