"""Deployment to Scrapyd: the client packs and uploads a crawl, and the server unpacks it."""
