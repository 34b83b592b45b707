"""The search indexes: a local SQLite file, and Elasticsearch or OpenSearch."""
