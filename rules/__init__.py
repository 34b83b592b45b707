"""The crawl file: its schema, its loader and the link rules that it defines."""
