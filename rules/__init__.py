"""The crawl file: its schema, its loader and the rules that it states."""
