"""The search index: a local SQLite file, and Elasticsearch or OpenSearch."""
